-- The chosen collectives, less those of start-up, in which ranks wait for each other to load.
-- uses: collective_members, collective_waits, with_first_step
CREATE TABLE steady_members AS SELECT member, first_step_ns FROM with_first_step('collective_members');
CREATE VIEW steady_collectives AS
SELECT w.* FROM collective_waits w JOIN steady_members USING (member) WHERE start_ns >= first_step_ns AND chosen
