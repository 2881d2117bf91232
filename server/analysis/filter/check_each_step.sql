-- Steps on one side alone would be compared with nothing.
-- uses: steps
SELECT error(format('session {} has no step that ''{}'' marks. Give --step a name or a pattern that fits both sessions.',
                    session, getvariable('step')::VARCHAR))
FROM main.sessions ANTI JOIN steps USING (session)
