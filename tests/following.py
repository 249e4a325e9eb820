"""Follows a page's examples in order, as a reader would in a project with a little history.

That is one item, a session named `SESSION` and the end user `u-17`. The word `ID` stands for the newest
validated item's id, and `token` and `$TOKEN` for the last token that the page created.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from contextlib import ExitStack

from support import Run

from soneca import Memory, Turn

# A shown id, date or time stands for any other, and an ellipsis for any text.
_VARYING = re.compile(r"…|\b(?=[a-z]*[2-7])[a-z2-7]{8}\b|\d{4}-\d\d-\d\d|\d\d:\d\d")
_ADDRESS = re.compile(r"\w+://[^\s\"'/]+|\b(?:localhost|\d+(?:\.\d+){3})\b(?::\d+)?")
_ASSIGNMENT = re.compile(r"[A-Z_]+=")


class Reader(ExitStack):
    def __init__(self, project, cli, monkeypatch):
        super().__init__()
        self._project, self._cli, self._monkeypatch = project, cli, monkeypatch
        self._names = {"__name__": "example"}
        self._served = {}  # the address that the page names, and the one that its server really has
        with Memory.open(project, user="u-17") as memory:
            memory.record("s1", [Turn(role="user", text="I had a migraine on Monday.")])
        with Memory.open(project) as memory:
            memory.record("SESSION", [Turn(role="user", text="Project Falcon ships in May.")])
            memory.remember("The orders service uses PostgreSQL", kind="decision")

    def follow(self, example):
        match example.language:
            case _ if example.excuse and not example.excused:
                pass
            case "python":
                self._python(example)
            case "console":
                self._console(example)
            case "toml":
                tomllib.loads(example.text)
            case "json":
                json.loads(example.text)
            case "jsonl":
                self._import(example)

    def _python(self, example):
        exec(compile(self._local(example.text), example.place, "exec"), self._names)
        for value in self._names.values():
            if isinstance(value, Memory):
                self.callback(value.close)

    def _import(self, example):
        file = self._project.with_name("example.jsonl")
        file.write_text(example.text, encoding="utf-8")
        with Memory.open(self._project) as memory:
            report = memory.ingest(file)
        assert (report.files, report.skipped) == (1, ()), example.place

    def _console(self, example):
        assert example.commands(), f"{example.place}: each command starts with `$ `"
        for command, shown in example.commands():
            if command.startswith(example.excused):
                continue
            run = self._run(shlex.split(self._local(command), comments=True))
            said = f"{example.place}: {command}\n{run.out}{run.err}"
            assert run.code == 0, said
            for line in shown:
                pieces = (re.escape(" ".join(piece.split())) for piece in _VARYING.split(line))
                assert re.search(".*".join(pieces), " ".join((run.out + run.err).split())), said
            if token := re.search(r"soneca_\d+_\S+", run.out):
                self._names["token"] = token[0]
                self._monkeypatch.setenv("TOKEN", token[0])

    def _local(self, text):
        """An example reaches no address but that of the server which its own page started."""
        for named, real in self._served.items():
            text = text.replace(named, real)
        strange = [a for a in _ADDRESS.findall(text) if a.rpartition("/")[2] not in self._served.values()]
        assert not strange, f"Not run, since it names {strange}. Say so in a <!-- not run: ... --> comment."
        return text

    def _run(self, words):
        words = [self._newest() if word == "ID" else os.path.expandvars(word) for word in words]
        with self._monkeypatch.context() as patch:
            while _ASSIGNMENT.match(words[0]):
                patch.setenv(*words.pop(0).split("=", 1))
            match words:
                case ["soneca", "serve", "--port", port]:
                    return self._serve(port)
                case ["soneca", *arguments] if "|" not in arguments:
                    return self._cli(*arguments)
                case ["curl", *arguments]:
                    return self._curl(arguments)
        raise AssertionError(f"Cannot run {words}. Say why in a <!-- not run: ... --> comment.")

    def _newest(self):
        with Memory.open(self._project) as memory:
            return memory.items("validated", limit=1)[0].id

    def _serve(self, port):
        command = [sys.executable, "-m", "soneca", "serve"]
        server = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8"))
        self.callback(server.terminate)
        line, named = server.stdout.readline(), f"127.0.0.1:{port}"
        self._served[named] = real = line.strip().rpartition("//")[2]
        return Run(0 if real else 1, line.replace(real, named), "")

    def _curl(self, arguments):
        command = ["curl", "--fail", "--silent", "--show-error", "--noproxy", "*", *arguments]
        done = subprocess.run(command, capture_output=True, encoding="utf-8")
        return Run(done.returncode, done.stdout, done.stderr)
