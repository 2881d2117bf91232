"""What each shell must offer for a line, in a folder with trace.json and traces/."""

CASES = {
    "kernwire repo": ["report"],
    "kernwire --server hub:7117 repo": ["report"],
    "kernwire token rev": ["revoke"],
    "kernwire token create --role r": ["read", "run"],
    "kernwire report --form": ["--format"],
    "kernwire report --format j": ["json"],
    "kernwire report --format=j": ["json"],
    "kernwire report tra": ["trace.json", "traces"],
    "kernwire run --cwd tra": ["traces"],
    "kernwire run --name tra": [],
    "kernwire run --name report --pau": ["--paused"],
    "kernwire run --env A=b --pau": ["--paused"],
    "kernwire run -- sha256s": ["sha256sum"],
    "kernwire run -- ./app --pau": [],
    "kernwire run ./app --pau": [],
    "kernwire run ./app tra": ["trace.json", "traces"],
    "kernwire-agent --spool-s": ["--spool-size"],
    "kernwire-server --data tra": ["traces"],
}
