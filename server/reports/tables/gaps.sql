-- The stretches in which a GPU ran nothing, each with the process whose work ended it.
CREATE TABLE gaps AS FROM with_causes('timeline')
