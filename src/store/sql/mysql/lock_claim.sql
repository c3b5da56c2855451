-- Takes the user lock of the claim :id, which define() gives up when the transaction has ended.
VAR TEXT :user_lock;
VAR NUMBER :locked;
SET :user_lock = CONCAT('holdfast.take.', :id);
BEGIN
-- A cluster may have no user locks, and says so with one of these errors.
    DECLARE CONTINUE HANDLER FOR 1105, 1235 SET :user_lock = NULL;
    SET :locked = GET_LOCK(:user_lock, @@innodb_lock_wait_timeout);
END;
IF :locked = 0 THEN
    SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = 1205, MESSAGE_TEXT = 'an earlier take is still running';
END IF;
