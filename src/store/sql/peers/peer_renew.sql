-- Extends holds. A write that changes nothing waits for no replica, although the one that it then
-- relies on may never have reached any. So this also turns the owner's state from 0 to 1, or back.
UPDATE {table} SET {extend},
        {owner_column} = CONCAT(SUBSTR({owner_column}, 1, 35),
            CASE WHEN SUBSTR({owner_column}, 36, 1) = '0' THEN '1' ELSE '0' END,
            SUBSTR({owner_column}, 37))
    WHERE {which} AND {live} AND {writable}
