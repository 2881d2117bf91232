CREATE VIEW imported_sessions AS FROM sessions WHERE format IS NOT NULL
