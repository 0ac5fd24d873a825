"""--debuginfod, against elfutils' server and some that misbehave, all on the loopback address."""

import http.server
import os
import pty
import re
import socket
import subprocess
import threading
import unittest
from pathlib import Path
from unittest import mock

from cli.testing.recordings import Stream, build_id_of
from cli.testing.report_support import ReportTest
from cli.testing.support import PROGRAM, SANESYM, ScratchTest, compile_c, lookup, sanesym, sh


class DebuginfodTest(ReportTest):
    def setUp(self):
        super().setUp()
        self.require("debuginfod", "debuginfod-find")
        self.enterContext(mock.patch.dict(os.environ, no_proxy="127.0.0.1"))
        os.environ["DEBUGINFOD_CACHE_PATH"] = str(Path("cache").resolve())
        self.address = compile_c("-g -no-pie", out="whole")["quiet"][0]
        sh("strip whole -o bare")

    def use(self, port):
        os.environ["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{port}"

    def serve(self, body):
        """Answers every request with these bytes, or with 404. Gives the paths that were asked."""
        asked = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                asked.append(self.path)
                self.send_response(200 if body else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *words):
                pass

        server = self.enterContext(http.server.HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        self.addCleanup(server.shutdown)
        self.use(server.server_port)
        return asked

    def start_real_server(self):
        """Returns once it has indexed the folder `served`."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = ["debuginfod", "-p", str(port), "-d", ":memory:", "-F", "served"]
        environment = {**os.environ, "DEBUGINFOD_URLS": ""}
        server = self.enterContext(
            subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment)
        )
        self.addCleanup(server.kill)
        self.use(port)
        for file in Path("served").iterdir():
            kind = "executable" if file.name == "bare" else "debuginfo"
            probe = f"rm -rf probe; DEBUGINFOD_CACHE_PATH=probe debuginfod-find {kind} {file}"
            while subprocess.run(probe, shell=True, capture_output=True).returncode:
                self.assertIsNone(server.poll(), "the server has ended")

    def test_a_program_its_debug_file_and_their_dwz_file_come_from_a_real_server(self):
        if not os.environ.get("OWN_NETWORK"):
            # debuginfod listens on all addresses, so it gets a network that has only loopback.
            unshare = "unshare --map-root-user --net"
            self.require("ip")
            self.require_success(f"{unshare} ip link set lo up", "network namespaces are forbidden")
            inside = f"ip link set lo up && OWN_NETWORK=1 python3 {__file__} -k real_server"
            sh(f"cd {ROOT} && {unshare} sh -c '{inside}'")
            return
        source = "#include <stdio.h>\nFILE stream; fpos_t place;\n" + PROGRAM
        address = compile_c("-g -no-pie", source, out="one")["quiet"][0]
        compile_c("-g -no-pie", source + "int more;", out="two")
        sh("mkdir served; dwz -m served/common -M /gone/common one two; strip one -o served/bare")
        sh("objcopy --only-keep-debug one served/one.debug; cp served/bare bare")
        self.start_real_server()

        stream = Stream()
        stream.map(1, "/gone/one", 0x401000, 0x1000, 0x1000, build_id_of("one"))
        stream.sample(2, address)
        (row,) = self.rows("-i", "-", stdin=bytes(stream))
        self.assertIsNone(row["symbol"])
        self.assertIn("--debuginfod", self.summary)
        (row,) = self.rows("-i", "-", "--debuginfod", stdin=bytes(stream))
        self.assertEqual(row["symbol"], "quiet")
        (frame,) = lookup("--debuginfod", "bare", address)["frames"]
        self.assertEqual((frame["function"], frame["line"]), ("quiet", 6))
        self.assertTrue(Path("cache", build_id_of("served/common").hex(), "debuginfo").exists())

    def test_without_the_flag_nothing_is_asked_and_the_miss_names_it(self):
        asked = self.serve(Path("whole").read_bytes())
        self.assertIn("--debuginfod", lookup("bare", self.address)["reason"])
        self.assertEqual(lookup("--debuginfod", "whole", self.address)["symbol"], "quiet")
        self.assertEqual(asked, [])

    def test_every_command_fetches(self):
        asked = self.serve(Path("whole").read_bytes())
        commands = [
            ["lookup", "bare", self.address],
            ["symbols", "bare"],
            ["addr2line", "-fe", "bare", self.address],
            ["llvm-symbolizer", "-e", "bare", self.address],
        ]
        for command in commands:
            done = sanesym(command[0], "--debuginfod", *command[1:])
            self.assertIn("quiet", done.stdout)
            self.assertEqual(done.stderr, "")
            sh("rm -r cache")
        self.assertEqual(asked, [f"/buildid/{build_id_of('bare').hex()}/debuginfo"] * len(commands))

    def test_a_terminal_shows_progress(self):
        self.serve(Path("whole").read_bytes())
        screen, terminal = pty.openpty()
        command = [SANESYM, "symbols", "--debuginfod", "bare"]
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
        shown = os.read(screen, 1 << 16).decode()
        self.assertIn(f"debuginfod: {build_id_of('bare').hex()}/debuginfo", shown)

    def assert_fails_with(self, message):
        done = sanesym("lookup", "--debuginfod", "bare", self.address)
        self.assertEqual(done.returncode, 0)
        self.assertIn("??", done.stdout)
        self.assertRegex(done.stderr, message)

    def test_a_file_of_another_build_is_refused(self):
        compile_c("-g -no-pie", PROGRAM.replace("quiet", "wrong"), out="other")
        self.serve(Path("other").read_bytes())
        self.assert_fails_with("its build ID differs")

    def test_a_page_of_text_is_refused(self):
        self.serve(b"<html>Log in first</html>")
        self.assert_fails_with("not an ELF file")

    def test_a_file_that_no_server_has_is_only_a_miss(self):
        self.serve(b"")
        self.assert_fails_with("^$")

    def test_a_server_that_never_answers_is_given_up(self):
        self.use(self.enterContext(socket.create_server(("127.0.0.1", 0))).getsockname()[1])
        os.environ["DEBUGINFOD_TIMEOUT"] = "1"
        self.assert_fails_with("took too long")

    def test_what_is_missing_is_named(self):
        os.environ["DEBUGINFOD_URLS"] = " "
        self.assert_fails_with("DEBUGINFOD_URLS names no server")
        self.serve(b"")
        os.environ["PATH"] = str(Path.cwd())
        self.assert_fails_with("cannot run debuginfod-find")


class ClientTest(ScratchTest):
    """A script stands in for debuginfod-find, so no server is asked."""

    def setUp(self):
        super().setUp()
        compile_c("-g", out="whole")
        sh("strip whole -o bare")
        variables = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}", "DEBUGINFOD_URLS": "unused"}
        self.enterContext(mock.patch.dict(os.environ, variables, DEBUGINFOD_CACHE_PATH="cache"))

    def install(self, script):
        Path("debuginfod-find").write_text(f"#!/bin/sh\n{script}\n")
        Path("debuginfod-find").chmod(0o755)

    def test_the_client_gets_our_limits_and_no_input(self):
        self.install("echo $DEBUGINFOD_TIMEOUT $DEBUGINFOD_MAXTIME $(cat) > seen; echo whole")
        # 0 turns a limit off.
        for variables, seen in (({}, "30 600"), ({"DEBUGINFOD_MAXTIME": "0"}, "30 0")):
            os.environ.update(variables)
            self.assertIn("quiet", sanesym("symbols", "--debuginfod", "bare", stdin=b"ours").stdout)
            self.assertEqual(Path("seen").read_text().strip(), seen)

    def test_progress_is_shown_unless_it_only_counts_rounds_and_is_erased(self):
        for message, expected in (
            ("Progress 1000000 / 3000000", [": 1.0 MB of 3.0"]),
            ("Progress 1 / 3000000", [": 0.0 MB of 3.0"]),
            ("Progress 10000 / 0", [": 0.0 MB"]),
            ("Progress 9999 / 0", []),
            ("Progress ? / 3000000", []),
            ("Header 1000000 / 3000000", []),
        ):
            self.install(f"echo '{message}' >&2; echo whole")
            screen, terminal = pty.openpty()
            command = [SANESYM, "symbols", "--debuginfod", "bare"]
            subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, check=True)
            os.write(terminal, b"END")
            shown = ""
            while not shown.endswith("END"):
                shown += os.read(screen, 1 << 16).decode()
            self.assertEqual(re.findall(r"debuginfo(: [\w. ]+)", shown), expected, message)
            self.assertRegex(shown, r"\r(\x1b\[K)?END$")

    def test_a_client_is_gone_before_the_next_starts(self):
        compile_c("-s", PROGRAM + "int more;", out="other")
        self.install(
            "for id in $(cat ids); do test -e /proc/$id && touch left; done; echo $$ >> ids"
        )
        sanesym("llvm-symbolizer", "--debuginfod", stdin=b"bare 0x1130\nother 0x1130\n")
        self.assertEqual((len(Path("ids").read_text().split()), Path("left").exists()), (2, False))

    def test_a_client_that_ignores_its_limit_is_stopped(self):
        self.install("exec sleep 600")
        os.environ["DEBUGINFOD_TIMEOUT"] = "1"
        self.assertIn("took too long", sanesym("symbols", "--debuginfod", "bare").stderr)

    def test_after_a_time_limit_no_server_is_asked(self):
        compile_c("-s", PROGRAM + "int more;", out="other")
        for reason, calls in (("Timer expired", 1), ("Connection refused", 2)):
            self.install(f"echo $2 >> {calls}; echo 'Server query failed: {reason}' >&2")
            sanesym("llvm-symbolizer", "--debuginfod", stdin=b"bare 0x1130\nother 0x1130\n")
            self.assertEqual(len(Path(str(calls)).read_text().split()), calls)


ROOT = Path.cwd()

if __name__ == "__main__":
    unittest.main()
