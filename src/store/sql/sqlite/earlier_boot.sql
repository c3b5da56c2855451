-- Ends the leases of the queue's tasks that were renewed in what is now the future: see reboot.sql.
-- If the one that ends last is not among them, all of them end within its lease anyway.
IF (SELECT renewed FROM {tasks_in_order} WHERE {this_queue} AND state = 2
        ORDER BY due DESC LIMIT 1) > :now THEN
    UPDATE holdfast_tasks SET due = 0, renewed = 0
        WHERE {this_queue} AND state = 2 AND renewed > :now;
END IF;
