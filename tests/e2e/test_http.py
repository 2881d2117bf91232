"""`kernwire ui`, and the HTTP API as a page uses it."""

import html
import http.client
import json
import re
import shutil
import socket
import ssl
import subprocess
import unittest
from urllib.parse import parse_qs, urlsplit

from harness import BUILD, REPOSITORY, STEPS, FleetTest, KernwireTest, is_alive, wait_until

NO_DESKTOP = dict.fromkeys(["BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "SSH_CONNECTION", "SSH_CLIENT"])

TRACE = json.dumps({"traceEvents": [
    {"ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 9, "tid": 9, "ts": 10,
     "dur": 2, "args": {"correlation": 1}},
    {"ph": "X", "cat": "kernel", "name": "<b>scale</b>", "pid": 0, "tid": 7, "ts": 15, "dur": 5,
     "args": {"device": 0, "stream": 7, "correlation": 1}}]}).encode()


class Page:
    """What a browser does with a link."""

    def __init__(self, link, tls=None):
        self.url = urlsplit(link.strip())
        self.fragment = {key: values[0] for key, values in parse_qs(self.url.fragment).items()}
        self.tls = tls
        self.token = ""

    def send(self, verb, path, body=None, headers=None):
        connection = (http.client.HTTPSConnection(self.url.netloc, context=self.tls) if self.tls
                      else http.client.HTTPConnection(self.url.netloc))
        try:
            connection.request(verb, path, body, headers or {})
            self.response = connection.getresponse()
            return self.response.status, self.response.read().decode()
        finally:
            connection.close()

    def post(self, method, body, headers=None):
        status, text = self.send("POST", f"/api/v1/{method}", body, {
            "Content-Type": "application/json", "Authorization": f"Bearer {self.token}",
            **(headers or {})})
        return status, json.loads(text)

    def call(self, method, status=200, headers=None, **request):
        found, reply = self.post(method, json.dumps(request), headers)
        assert found == status, f"{method} gave {found}: {reply}"
        return reply if status == 200 else reply["error"]["message"]

    def sign_in(self, **credentials):
        self.token = self.call("SignIn", **(credentials or {"code": self.fragment["code"]}))["token"]
        return self

    def drop(self, files, extra=b"", **manifest):
        manifest["files"] = [{"name": name, "bytes": len(data)} for name, data in files]
        body = json.dumps(manifest).encode() + b"\n" + b"".join(data for _, data in files) + extra
        return self.post("Import", body, {"Content-Type": "application/octet-stream"})

    def table(self, method, **request):
        table = self.call(method, **request)["tables"][-1]
        return [dict(zip(table["columns"], row)) for row in table["rows"]]


class WithPage:
    def link(self, *args, env=None):
        self.done = self.kernwire("ui", *args, env={**NO_DESKTOP, **(env or {})})
        return self.done.stdout

    def page(self, *args, env=None):
        return Page(self.link(*args, env=env)).sign_in()


class LocalHttp(WithPage, KernwireTest):
    def test_a_link_works_once_and_nothing_else_signs_in(self):
        page = Page(self.link())
        self.assertEqual(page.url.hostname, "127.0.0.1")
        self.assertIn("kernwire ui", page.call("ListSessions", 401))
        page.token = page.fragment["code"]
        page.call("ListSessions", 401)
        page.call("SignIn", 401)
        page.call("SignIn", 401, token="kw1_anything")
        page.sign_in()
        self.assertEqual(page.call("ListSessions"), {"sessions": []})
        self.assertIn("has been used", page.call("SignIn", 401, code=page.fragment["code"]))
        page.call("WhoAmI", 401, {"Authorization": "", "Cookie": f"token={page.token}"})
        page.call("SignOut")
        page.call("WhoAmI", 401)

    def test_other_sites_and_names_are_refused_but_not_a_port_forward(self):
        page = self.page()
        for host in ("localhost:9", "127.0.0.1:9", "[::1]:9"):
            page.call("WhoAmI", headers={"Host": host, "Origin": f"http://{host}"})
        for host in ("evil.example", "127.0.0.1.evil.example", "localhost.evil.example:80", "",
                     "localhost@evil.example", "localhost/evil"):
            page.call("WhoAmI", 403, {"Host": host})
            self.assertEqual(page.send("GET", "/", headers={"Host": host})[0], 403)
        for origin in ("http://evil.example", "null", "http://127.0.0.1:9", ""):
            page.call("WhoAmI", 403, {"Origin": origin})
        page.call("WhoAmI", 403, {"Sec-Fetch-Site": "same-site"})
        page.call("WhoAmI", 400, {"Content-Type": "text/plain"})
        for verb in ("GET", "OPTIONS"):
            self.assertEqual(page.send(verb, "/api/v1/WhoAmI")[0], 405)
            self.assertIsNone(page.response.getheader("Access-Control-Allow-Origin"))

    def test_it_serves_the_page_alone_under_a_strict_policy(self):
        page = Page(self.link())
        status, html = page.send("GET", "/")
        self.assertEqual(status, 200)
        policy = page.response.getheader("Content-Security-Policy")
        self.assertIn("default-src 'none'", policy)
        self.assertNotIn("unsafe", policy)
        for name in re.findall(r'<(?:script|link)[^>]*(?:src|href)="([^"]+)"', html):
            self.assertEqual(page.send("GET", f"/{name}")[0], 200, name)
        for path in ("/../catalogue.sqlite", "/%2e%2e/lock", "//", "/api/v1"):
            self.assertEqual(page.send("GET", path)[0], 404, path)

    def test_reads_agree_with_the_cli(self):
        session = self.profile(STEPS, "work:30")
        page = self.page("last")
        self.assertEqual(page.fragment["session"], session)
        self.assertEqual(page.table("Report", sections=["transfers", "kernels"]),
                         self.json("report", "--section", "kernels"))
        self.assertEqual(page.table("Query", sql="SELECT 9007199254740993 a, 7 b, 'nan'::DOUBLE c"),
                         [{"a": "9007199254740993", "b": 7, "c": "NaN"}])
        endless = page.call("Query", sql="FROM range(1000000000000)")["tables"][0]
        self.assertEqual((len(endless["rows"]), endless["truncated"]), (10_000, True))
        self.assertIn("nonsense", page.call("Query", 400, sql="FROM nonsense"))
        self.assertIn("sesion", page.call("GetSession", 400, sesion="last"))
        self.assertIn("'Report'", page.call("Reprot", 404))
        self.assertEqual(page.post("Query", "[" * 100_000)[0], 400)
        self.assertIn("2.00 MiB", page.call("Query", 400, sql=" " * 3_000_000))
        for window in ({"until_ns": 0}, {"until_ns": str(2**63 - 1)}, {"until_ns": 9, "width": 0}):
            page.call("TimelineView", 400, **{"width": 100, **window})

    def test_a_tree_that_is_too_long_is_cut_by_the_order_asked_for(self):
        def name(number):  # in letters, since names that differ in a number are one row
            return "".join("ghijklmnop"[int(digit)] for digit in f"{number:05}")
        host = {"ph": "X", "cat": "user_annotation", "pid": 9, "tid": 9}
        events = [{**host, "name": name(i), "ts": 20_000 * i + 1, "dur": i + 1} for i in range(10_050)]
        events.append({**host, "name": "all", "ts": 0, "dur": 300_000_000})
        page = self.page()
        session = page.drop([("a.json", json.dumps({"traceEvents": events}).encode())])[1]["sessions"][0]
        for descending, kept in ((False, range(9999)), (True, range(51, 10_050))):
            rows = page.table("SortedRows", session=session, section="ranges", column="total_ns", descending=descending)
            self.assertEqual({row["name"] for row in rows}, {"all", *map(name, kept)})
        self.assertIn("not found", page.call("SortedRows", 400, session=session, section="kernels", column='a"b'))

    def test_a_filter_of_rows_stays_text(self):
        page = self.page()
        name = "it's\n-- uses: nothing\n"
        events = [{"ph": "X", "cat": "kernel", "name": text, "pid": 0, "tid": 7, "ts": 1, "dur": 1}
                  for text in (name + "at all", "other")]
        session = page.drop([("a.json", json.dumps({"traceEvents": events}).encode())])[1]["sessions"][0]
        for search, found in ((name, [name + "at all"]), ("other\0", [])):
            rows = page.table("SortedRows", session=session, section="kernels", search=search)
            self.assertEqual([row["name"] for row in rows], found)
        self.assertIn("control character",
                      page.call("SortedRows", 400, session=session, section="kernels", column=name))

    def test_the_timeline_follows_a_running_program(self):
        run = self.begin(STEPS, "work:20", "wait:go", "work:30")
        page = self.page()

        def kernels():
            listing = page.call("TimelineTracks")
            streams = [track["id"] for track in listing["tracks"] if track["kind"] == "stream"]
            view = page.call("TimelineView", from_ns=listing["from_ns"], width=10, tracks=streams,
                             until_ns=listing["until_ns"] + 1)
            return listing["session"]["state"], sum(
                len(row["events"]["name"]) + sum(row["density"]["count"]) for row in view["tracks"])

        wait_until(lambda: kernels() == ("running", 20), "the first kernels")
        self.touch("go")
        self.finish(run)
        self.assertEqual(kernels(), ("finished", 50))

    def test_dropped_files_make_a_session(self):
        page = self.page()
        status, reply = page.drop([("-a b:c.json", TRACE)], name="--dropped")
        self.assertEqual(status, 200, reply)
        self.assertEqual(self.json("sessions")[0]["name"], "--dropped")
        self.assertEqual(self.kernels("--session", reply["sessions"][0]), {"<b>scale</b>": 1})
        for files, extra, cause in [([("notes.txt", b"hello")], b"", "notes.txt"),
                                    ([("../a.json", TRACE)], b"", "not a valid file name"),
                                    ([("a.json", TRACE)], b"more", "longer"), ([], b"", "from 1")]:
            status, reply = page.drop(files, extra)
            self.assertEqual(status, 400)
            self.assertIn(cause, reply["error"]["message"])
        self.assertEqual(len(self.json("sessions")), 1)
        self.assertEqual(list((self.folder / "home/store/scratch").glob("import*")), [])

    def test_real_traces_are_drawn_whole(self):
        traces = sorted(self.corpus().glob("kineto/*.gz"), key=lambda path: path.stat().st_size)
        for trace in traces[len(traces) // 2:][:2]:
            page = self.page(trace)
            session = page.fragment["session"]
            listing = page.call("TimelineTracks", session=session)
            count = total = 0
            for track in listing["tracks"]:
                row = page.call("TimelineView", session=session, width=500, tracks=[track["id"]],
                                from_ns=listing["from_ns"], until_ns=listing["until_ns"])["tracks"][0]
                count += len(row["events"]["name"]) + sum(row["density"]["count"])
                total += sum(max(0, duration) for duration
                             in row["events"]["duration_ns"] + row["density"]["total_ns"])
            spans = " UNION ALL ".join(f"SELECT start_ns, duration_ns FROM {table}" for table in (
                "kernels", "memcpys", "memsets", "syncs", "api_calls", "ranges"))
            self.assertEqual([(count, total)], self.rows(
                f"SELECT count(start_ns), sum(duration_ns) FROM ({spans} UNION ALL "
                "SELECT time_ns, 0 FROM marks) WHERE start_ns IS NOT NULL", "--session", session))

    def test_ports_browsers_and_ssh(self):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            port = taken.getsockname()[1]
            self.assertIn("in use", self.kernwire("ui", "--port", str(port), status=1).stderr)
        self.kernwire("ui", "--port", "70000", status=2)
        self.assertIn("no session", self.kernwire("ui", "absent", status=1).stderr)
        self.write("bin/xdg-open", '#!/bin/sh\necho "$@" >opening && mv opening opened\n')
        # The minute for which the file stays lasts until the test says.
        self.write("bin/sleep", '#!/bin/sh\ncat /proc/$PPID/cmdline >waiter\n'
                                f'until [ -e never ]; do {shutil.which("sleep")} 0.05; done\n')
        desktop = {"DISPLAY": ":0", "PATH": f"{self.folder}/bin:{self.env['PATH']}", "HOME": self.folder}
        page = self.page("--port", str(port),
                         env={**desktop, "SSH_CONNECTION": "::1 5 ::1 2222", "BROWSER": "xdg-open"})
        self.assertEqual(page.url.port, port)
        self.assertIn(f"ssh -L {port}:127.0.0.1:{port} -N -p 2222 ", self.done.stderr)
        self.assertFalse((self.folder / "opened").exists())

        self.assertEqual(self.page(env=desktop).url.port, port)
        self.assertNotIn("ssh", self.done.stderr)
        self.wait_for("opened")
        # Where a browser in a snap can read it, and no other user can.
        (file,) = self.folder.glob("kernwire-sign-in-*.html")
        self.assertEqual(((self.folder / "opened").read_text(), file.stat().st_mode & 0o777), (f"{file}\n", 0o600))
        opened = Page(html.unescape(re.search('url=([^"]+)', file.read_text()).group(1))).sign_in()
        self.wait_for("waiter")
        self.assertNotIn(opened.fragment["code"], wait_until((self.folder / "waiter").read_text, "the command line"))
        self.touch("never")
        wait_until(lambda: not file.exists(), "the file to go")

    def test_an_open_page_keeps_the_collector_up(self):
        self.kernwire("sessions")
        with open(f"/proc/{self.local_collector_pid()}/cmdline") as file:
            argv = file.read().split("\0")[:-1]
        self.kernwire("shutdown")
        collector = self.spawn(*argv, "--idle-timeout", "2s")
        self.wait_for(argv[-1])
        page = self.page()
        self.assertEqual(self.local_collector_pid(), collector.pid)
        for _ in range(12):
            page.call("WhoAmI")
            with self.assertRaises(subprocess.TimeoutExpired):
                collector.wait(0.3)
        wait_until(lambda: not is_alive(collector.pid), "the collector to exit")


class SharedHttp(WithPage, FleetTest):
    def restart(self, *options):
        self.server.terminate()
        self.server.wait()
        self.start_server(*options)

    def test_a_page_has_its_tokens_role_until_that_is_revoked(self):
        self.assertIn("--http", self.kernwire("ui", status=1).stderr)
        self.restart("--http", "127.0.0.1:0")
        reader = self.page(env={"KERNWIRE_TOKEN": self.token("read", "bob")})
        self.assertFalse(reader.call("WhoAmI")["may_import"])
        self.assertEqual(reader.drop([("a.json", TRACE)])[0], 403)

        writer = Page(self.link()).sign_in(token=self.token("write", "eve"))
        writer.call("SignIn", 403, token=self.token("agent"))
        shared = writer.drop([("a.json", TRACE)])[1]["sessions"][0]
        self.assertEqual(reader.call("GetSession", session=shared)["owner"], "eve")

        admin = {"KERNWIRE_TOKEN": self.admin_token}
        bobs = next(row["id"] for row in self.json("token", "list", env=admin) if row["user"] == "bob")
        self.kernwire("token", "revoke", bobs, env=admin)
        self.assertIn("revoked", reader.call("ListSessions", 401))

    def test_a_private_session_is_hidden_from_every_method(self):
        self.restart("--http", "127.0.0.1:0")
        owner, other = (Page(self.link()).sign_in(token=self.token("write", user))
                        for user in ("eve", "bob"))
        shared = owner.drop([("a.json", TRACE)])[1]["sessions"][0]
        private = owner.drop([("a.json", TRACE)], name="secret", is_private=True)[1]["sessions"][0]
        window = {"from_ns": 0, "until_ns": 9}
        for session in (private, "secret"):
            requests = [(method, {"session": session, **more}) for method, more in {
                "GetSession": {}, "Report": {"sections": ["kernels"]}, "KernelHistogram": {},
                "TimelineTracks": {}, "TimelineView": {**window, "width": 9}, "TimelineSearch": {},
                "TimelineEvent": window, "TimelinePeers": window, "TimelineMatches": {},
                "TimelineSummary": window}.items()]
            requests += [("Query", {"sql": "FROM kernels", "sessions": [shared, session]}),
                         ("SortedRows", {"session": session, "section": "kernels", "column": "count"}),
                         ("Diff", {"base": session, "candidate": shared}),
                         ("Diff", {"base": shared, "candidate": session})]
            for method, request in requests:
                owner.call(method, **request)  # which also fills the collector's caches
                self.assertIn("there is no session", other.call(method, 404, **request))
        self.assertNotIn("secret", other.call("GetSession", 404, session="secre"))
        self.assertEqual([row["id"] for row in other.call("ListSessions")["sessions"]], [shared])
        self.assertEqual(other.table("Query", all=True, sql="SELECT session FROM kernels"),
                         [{"session": shared}])

        methods = re.findall(r'{"(\w+)", {Right::kRead', (REPOSITORY / "server/web/api.cc").read_text())
        self.assertEqual(set(methods), {"ListSessions", "ListSections", "ReportProgress", "DiffProgress",
                                        *dict(requests)})

    def test_behind_a_proxy(self):
        self.restart("--http", "127.0.0.1:0", "--http-url", "https://Hub.example/kernwire")
        link = self.link()
        self.assertRegex(link, r"^https://hub\.example/kernwire/#code=\w+$")
        address = re.search(r"web page at (\S+)", (self.folder / "server.log").read_text()).group(1)
        page = Page(address + link[link.index("#"):]).sign_in()
        page.call("WhoAmI", headers={"Host": "hub.example", "Origin": "https://hub.example"})
        page.call("WhoAmI", headers={"Origin": "https://hub.example"})
        page.call("WhoAmI", 403, {"Host": "other.example"})
        refused = self.spawn(BUILD / "bin/kernwire-server", "--data", "other", "--http",
                             "127.0.0.1:0", "--http-url", "hub.example")
        self.assertIn("is no URL", refused.communicate()[1])

    def test_plain_http_is_refused_on_a_network(self):
        for options in ([":0"], ["0.0.0.0:0"], [":0", "--http-url", "http://hub.example/"]):
            refused = self.spawn(BUILD / "bin/kernwire-server", "--data", "other", "--listen", "127.0.0.1:0",
                                 "--http", *options)
            self.finish(refused, 2)
            self.assertRegex(self.done.stderr, "unencrypted.*--http-cert.*--http-url https://")
            self.assertNotIn("serving", self.done.stderr)
        self.restart("--http", ":0", "--http-url", "https://hub.example/")
        self.assertIn("serving the web page", (self.folder / "server.log").read_text())

    @unittest.skipUnless(shutil.which("openssl"), "needs openssl")
    def test_with_a_certificate(self):
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out",
             "cert.pem", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
            cwd=self.folder, check=True, capture_output=True)
        self.restart("--http", "127.0.0.1:0", "--http-cert", "cert.pem", "--http-key", "key.pem")
        link = self.link()
        self.assertTrue(link.startswith("https://127.0.0.1:"), link)
        page = Page(link, ssl.create_default_context(cafile=self.folder / "cert.pem")).sign_in()
        self.assertEqual(page.drop([("a.json", TRACE + b" " * 500_000)])[0], 200)
        self.assertEqual(len(page.call("Query", sql="SELECT repeat('x', 3000000)")
                             ["tables"][0]["rows"][0][0]), 3_000_000)
        with self.assertRaises((OSError, http.client.HTTPException)):
            Page(link).call("WhoAmI")
