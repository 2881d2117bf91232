-- uses: rank_waits, steady_collectives
CREATE TABLE steady_waits AS FROM rank_waits('steady_collectives')
