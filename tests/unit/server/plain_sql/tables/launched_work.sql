-- uses: counted_work, launch_calls
CREATE VIEW launched_work AS
FROM counted_work LEFT JOIN launch_calls USING (session, process, correlation)
