-- The stretches in which a GPU ran nothing, in parts of one cause, each with the process whose work ended it.
-- uses: timeline, with_causes
CREATE TABLE gaps AS FROM with_causes('timeline')
