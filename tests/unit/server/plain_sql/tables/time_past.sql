-- What an interval adds to a union that so far reaches to `covered_ns`.
CREATE MACRO time_past(start_ns, end_ns, covered_ns) AS greatest(0, end_ns - greatest(start_ns, covered_ns))
