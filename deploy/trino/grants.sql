-- Trino's role in PostgreSQL. Run this in the catalogue's database, after a collector has made its
-- tables there, and then give the role a password. Running it again is harmless.
DO $$
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = 'kernwire_trino') THEN
    CREATE ROLE kernwire_trino LOGIN;
  END IF;
  EXECUTE format('GRANT CONNECT ON DATABASE %I TO kernwire_trino', current_database());
END $$;

GRANT USAGE ON SCHEMA public TO kernwire_trino;
GRANT SELECT ON public.trino_sessions, public.trino_sources, public.trino_notes, public.trino_files
TO kernwire_trino;
