CREATE VIEW launched_work AS
FROM gpu_work LEFT JOIN launch_calls USING (session, process, correlation)
