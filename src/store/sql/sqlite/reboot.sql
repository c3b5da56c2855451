-- The lease clock starts again at each boot. A claim renewed in what is now the future is from an
-- earlier one, and any other ends within a lease. A new boot id alone condemns nothing, because
-- some containers make up their own.
BEGIN IMMEDIATE;
DELETE FROM holdfast_claims WHERE renewed > holdfast_lease_clock();
DELETE FROM holdfast_boot;
INSERT INTO holdfast_boot (id) VALUES (holdfast_boot_id());
COMMIT;
