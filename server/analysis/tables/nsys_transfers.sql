-- uses: derived.transfer_times
CREATE VIEW nsys_transfers AS
SELECT *, if(direction = 'memset', '[CUDA memset]', nsys_transfer_name(direction, is_migration)) AS name
FROM derived.transfer_records
