"""Spouts and bolts for Gust, or Storm, in Python 3.

Install this folder with pip, or copy this one file beside your scripts.
"""

from __future__ import annotations

import collections
import datetime
import json
import math
import os
import sys
import threading
import traceback
from typing import Any, Callable, Dict, Iterable, Iterator, MutableMapping, NamedTuple, Sequence, TypeVar

__all__ = ["Bolt", "KeyedBolt", "Reject", "Spout", "State", "StateError", "Timer", "Tuple", "query"]

_Message = Dict[str, Any]
_Method = TypeVar("_Method", bound=Callable[..., Any])

_LEVELS = {"trace": 0, "debug": 1, "info": 2, "warn": 3, "error": 4}
_encode = json.JSONEncoder(separators=(",", ":")).encode
_encode_sorted = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode

_KEYED_VERSION = 1
# The worker kills a child that passes its limits. These are checked first, so that only the call fails.
_MAX_MESSAGE = 16 << 20
_MAX_DEPTH = 60
_MAX_TAG = 16 << 10
_MAX_SECONDS = 2**63 // 10**9


class Tuple(NamedTuple):
    """A bolt's input."""

    id: str
    source: str
    stream: str
    task: int
    values: list[Any]


class Timer(NamedTuple):
    """A timer that is due. Its time is in seconds since 1970."""

    at: float
    tag: str = ""
    event_time: bool = False


class Reject(Exception):
    """Raise it to make the current tuple a dead letter, which is not replayed. Storm only fails the tuple."""


class StateError(Exception):
    """State or timers were used in a way that Gust cannot keep."""


class _Component:
    conf: dict[str, Any]
    context: dict[str, Any]

    _flushes_emits = True

    def open(self) -> None:
        """Called once, when self.conf and self.context are set."""

    def log(self, text: object, level: str = "info") -> None:
        """Writes to the worker's log, at trace, debug, info, warn or error."""
        self._send({"command": "log", "msg": str(text), "level": _LEVELS[level]})

    def metric(self, name: str, value: object) -> None:
        """Reports a metric."""
        self._send({"command": "metrics", "name": name, "params": value})

    def run(self) -> None:
        """Serves the worker until it closes the input."""
        # The protocol keeps the real output, so that print cannot disturb it.
        self._output = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._input = open(0, encoding="utf-8", closefd=False)
        self._writing = threading.Lock()
        self._waiting: collections.deque[_Message] = collections.deque()

        hello = self._read()
        self.conf, self.context = hello["conf"], hello["context"]
        open(os.path.join(hello["pidDir"], str(os.getpid())), "w").close()
        self._send(self._answer_handshake(hello))
        self.open()
        while True:
            self._handle(self._waiting.popleft() if self._waiting else self._read())

    def _answer_handshake(self, hello: _Message) -> _Message:
        return {"pid": os.getpid()}

    def _handle(self, m: _Message) -> None:
        raise NotImplementedError

    def _read(self) -> Any:
        text = ""
        for line in self._input:
            if line == "end\n":
                return json.loads(text)
            text += line
        sys.exit(0)

    def _send(self, message: _Message) -> None:
        self._send_json(_encode(message))

    def _send_json(self, text: str, flush: bool = True) -> None:
        data = (text + "\nend\n").encode()
        with self._writing:
            self._output.write(data)
            if flush:
                self._output.flush()

    def _send_traceback(self) -> None:
        self._send({"command": "error", "msg": traceback.format_exc()})

    def _send_rejection(self, id: str, reason: Reject) -> None:
        self._send({"command": "fail", "id": id, "reject": True, "msg": str(reason)})

    def _emit(
        self, message: _Message, values: Sequence[Any], stream: str | None, task: int | None, need_tasks: bool
    ) -> list[int] | None:
        if not isinstance(values, (list, tuple)):
            raise TypeError(f"emit takes a list of values, not {values!r}")
        message.update(command="emit", tuple=values, need_task_ids=need_tasks)
        if stream is not None:
            message["stream"] = stream
        if task is not None:
            message["task"] = task
        self._send_json(_encode(message), self._flushes_emits)
        if not need_tasks:
            return None
        if task is not None:
            return [task]
        # Tuples that were sent earlier come before the answer.
        while not isinstance(answer := self._read(), list):
            self._waiting.append(answer)
        return answer


class Bolt(_Component):
    """Override process. Returning acks the tuple, and raising fails it."""

    _current: Tuple | None = None
    _held = False

    def process(self, tup: Tuple) -> None:
        """Called for each Tuple."""
        raise NotImplementedError

    def tick(self) -> None:
        """Called every topology.tick.tuple.freq.secs."""

    def hold(self) -> None:
        """Keeps the current tuple from being acked: ack or fail it later, from any thread."""
        self._held = True

    def emit(
        self,
        values: Sequence[Any],
        stream: str | None = None,
        anchors: Iterable[Tuple] | None = None,
        task: int | None = None,
        need_tasks: bool = False,
    ) -> list[int] | None:
        """Emits values, anchored to the current tuple unless anchors lists others.

        With need_tasks it returns the ids of the tasks reached. Another thread
        must give anchors, and cannot use need_tasks.
        """
        if anchors is None:
            anchors = [self._current] if self._current else []
        return self._emit({"anchors": [a.id for a in anchors]}, values, stream, task, need_tasks)

    def ack(self, tup: Tuple) -> None:
        """Says that a held tuple is processed."""
        self._settle("ack", tup)

    def fail(self, tup: Tuple) -> None:
        """Fails a tuple, so that it is replayed."""
        self._settle("fail", tup)

    def _settle(self, verdict: str, tup: Tuple) -> None:
        if tup is self._current:
            self._current = None
        self._send({"command": verdict, "id": tup.id})

    def _handle(self, m: _Message) -> None:
        if m["stream"] == "__heartbeat":
            self._send({"command": "sync"})
            return
        tup = self._current = Tuple(m["id"], m["comp"], m["stream"], m["task"], m["tuple"])
        self._held = False
        try:
            if tup.stream == "__tick":
                self.tick()
            else:
                self.process(tup)
        except Exception as error:
            if self._current and isinstance(error, Reject):
                self._current = None
                self._send_rejection(tup.id, error)
            else:
                self._send_traceback()
                if self._current:
                    self.fail(tup)
        if self._current and not self._held:
            self.ack(tup)
        self._current = None


_ABSENT: Any = object()
_SCALARS = (int, float, str, bool, type(None))


def _flaw(value: Any, depth: int) -> tuple[str, str] | None:
    """Returns the path to a part of value that JSON would change or cannot hold, and what is wrong with it."""
    kind = type(value)
    if kind in _SCALARS:
        return None
    if kind is not list and kind is not dict:
        return "", f"has the type {kind.__name__}: use dict, list, str, int, float, bool or None"
    if depth == _MAX_DEPTH:
        return "", f"is nested more than {_MAX_DEPTH} levels deep, or contains itself"
    for key, item in value.items() if kind is dict else enumerate(value):
        if kind is dict and type(key) is not str:
            return "", f"has the key {key!r}: a dict's keys must have the type str"
        if type(item) not in _SCALARS and (flaw := _flaw(item, depth + 1)):
            return f"[{key!r}]{flaw[0]}", flaw[1]
    return None


class State(MutableMapping[str, Any]):
    """The values of the current key, by the names that the topology declares.

    A value is made of dict, list, str, int, float, bool and None. It may be changed in
    place. Changes are stored when the call returns, and dropped if it raises. Each call
    gets a new copy of a dict or a list, in which the keys of dicts are sorted.
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._labels = {name: _encode(name) + ":" for name in names}
        # This is the key's entry in the bolt's cache. It has every name, or none without a key. It holds
        # a dict or a list as JSON in bytes, so that only _commit can change what the next call sees.
        self._stored: dict[str, Any] = {}
        self._touched: dict[str, Any] = {}  # what this call has set, deleted, or could have changed in place
        self._read_only = False

    def get(self, name: str, default: Any = None) -> Any:
        """Returns a value, or default if the key has none."""
        if name in self._touched:
            value = self._touched[name]
        elif name not in self._stored:
            raise self._refusal(name)
        elif type(value := self._stored[name]) is bytes:
            value = self._touched[name] = json.loads(value)
        return default if value is _ABSENT else value

    def __getitem__(self, name: str) -> Any:
        value = self.get(name, _ABSENT)
        if value is _ABSENT:
            raise KeyError(name)
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        if name not in self._stored or self._read_only:
            raise self._refusal(name)
        self._touched[name] = value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self[name] = _ABSENT

    def __iter__(self) -> Iterator[str]:
        return (name for name, value in self._stored.items() if self._touched.get(name, value) is not _ABSENT)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"State({dict(self)!r})"

    def _refusal(self, name: str) -> StateError:
        if name not in self._labels:
            return StateError(f"no state is named {name!r}; the topology declares {list(self._labels)}")
        if not self._stored:
            return StateError("no key is in scope: only a tuple that is grouped by key, a timer or a query has one")
        return StateError("a query cannot change state")

    def _entry(self, values: dict[str, Any]) -> dict[str, Any]:
        """Returns the cache's form of the values that the worker has sent."""
        entry = dict.fromkeys(self._labels, _ABSENT)
        for name, value in values.items():
            entry[name] = value if type(value) in _SCALARS else _encode_sorted(value).encode()
        return entry

    def _commit(self, ack: str) -> str:
        """Stores the call's changes, and returns ack completed with them. If it raises, it has stored nothing."""
        changed, deleted, touched = [], [], self._touched
        for name, value in touched.items():
            if type(value) is int:
                changed.append(f"{self._labels[name]}{value}")
            elif type(value) in _SCALARS:
                changed.append(self._labels[name] + _encode(value))
            elif value is _ABSENT:
                deleted.append(name)
            elif flaw := _flaw(value, 0):
                raise StateError(f"state[{name!r}]{flaw[0]} {flaw[1]}")
            else:
                text = _encode_sorted(value)
                touched[name] = text.encode()
                if type(self._stored[name]) is not bytes or touched[name] != self._stored[name]:
                    changed.append(self._labels[name] + text)
        if deleted:
            ack += ',"delete":' + _encode(deleted)
        ack = f'{ack},"set":{{{",".join(changed)}}}}}'
        if len(ack) > _MAX_MESSAGE:
            raise StateError(f"the values and timers that one call changes take over {_MAX_MESSAGE >> 20} MiB as JSON")
        self._stored.update(touched)
        return ack


def query(method: _Method) -> _Method:
    """Makes a method of a KeyedBolt answer the queries of its name.

    It takes the query's arguments, and returns anything that JSON can hold.
    It can read the state of the key that is asked for, and cannot change it or emit.
    """
    method.__dict__["_gust_query"] = True
    return method


class KeyedBolt(_Component):
    """A bolt with keyed state, timers and queries, which only Gust can run. Override process.

    Returning acks the tuple and stores what it has changed. Raising fails it, and changes
    no state or timer. The topology must declare the names of the bolt's states.
    """

    state: State
    """The values of the current key."""
    key: tuple[Any, ...] | None = None
    """The values of the fields that the input is grouped by, or None if no key is in scope."""
    watermark = -math.inf
    """The event time before which no more input is expected, in seconds since 1970."""

    _may_emit = False
    _flushes_emits = False  # Every call ends with an ack or a fail, so one write can carry both.

    def process(self, tup: Tuple) -> None:
        """Called for each Tuple."""
        raise NotImplementedError

    def on_timer(self, timer: Timer) -> None:
        """Called for each timer that is due, with its key in scope."""
        raise NotImplementedError

    def tick(self) -> None:
        """Called every topology.tick.tuple.freq.secs, with no key in scope."""

    def emit(self, values: Sequence[Any], stream: str | None = None, task: int | None = None) -> None:
        """Emits values, anchored to the current tuple if there is one."""
        if not self._may_emit:
            raise RuntimeError("a KeyedBolt can emit only in process, on_timer and tick")
        self._emit({}, values, stream, task, False)

    def set_timer(self, at: float | datetime.datetime, tag: str = "", event_time: bool = False) -> None:
        """Sets a timer for the current key. Equal timers of one key are one timer.

        at is in seconds since 1970, or a datetime with a time zone. With event_time,
        the timer is due when the watermark reaches it, rather than the clock.
        """
        self._change_timer(at, tag, event_time, False)

    def cancel_timer(self, at: float | datetime.datetime, tag: str = "", event_time: bool = False) -> None:
        """Removes a timer of the current key, if it is set."""
        self._change_timer(at, tag, event_time, True)

    def _change_timer(self, at: float | datetime.datetime, tag: str, event_time: bool, cancel: bool) -> None:
        if not self._has_timers:
            raise StateError("a bolt that uses timers must define on_timer")
        if self.key is None or not self._may_emit:
            raise StateError("a timer needs the key of a tuple or of another timer")
        if isinstance(at, datetime.datetime):
            if at.utcoffset() is None:
                raise StateError(f"the time {at} has no time zone")
            at = at.timestamp()
        if not -_MAX_SECONDS < at < _MAX_SECONDS:
            raise StateError(f"the time {at} is not in seconds since 1970, between the years 1678 and 2262")
        if not isinstance(tag, str) or len(tag.encode(errors="surrogatepass")) > _MAX_TAG:
            raise StateError(f"a timer's tag must be a str of at most {_MAX_TAG} bytes")
        self._timers.append({"at": round(at * 1e6), "tag": tag, "event_time": bool(event_time), "cancel": cancel})

    def _answer_handshake(self, hello: _Message) -> _Message:
        if "keyed" not in hello:
            raise StateError("a KeyedBolt needs its states declared in the topology, such as by state: [count]")
        self.state = State(hello["keyed"]["states"])
        self._slots: dict[int, tuple[tuple[Any, ...], dict[str, Any]]] = {}
        self._timers: list[_Message] = []
        cls = type(self)
        self._has_timers = cls.on_timer is not KeyedBolt.on_timer
        self._queries = [name for name in dir(cls) if hasattr(getattr(cls, name, None), "_gust_query")]
        keyed = {"version": _KEYED_VERSION, "queries": self._queries, "timers": self._has_timers}
        return {"pid": os.getpid(), "keyed": keyed}

    def _take_key(self, m: _Message) -> None:
        state = self.state
        if "drop" in m:
            for slot in m["drop"]:
                del self._slots[slot]
        if "key" in m:
            self.key, state._stored = cached = tuple(m["key"]), state._entry(m["state"])
            if "slot" in m:
                self._slots[m["slot"]] = cached
        elif "slot" in m:
            self.key, state._stored = self._slots[m["slot"]]
        else:
            self.key, state._stored = None, {}
        state._touched = {}

    def _handle(self, m: _Message) -> None:
        self._take_key(m)
        if "watermark" in m:
            self.watermark = m["watermark"] / 1e6
        stream = m["stream"]
        if stream == "__query":
            self._answer_query(*m["tuple"])
            return
        self._may_emit = True
        try:
            if stream == "__timer":
                micros, event_time, tag = m["tuple"]
                self.on_timer(Timer(micros / 1e6, tag, event_time))
            elif stream == "__tick":
                self.tick()
            else:
                self.process(Tuple(m["id"], m["comp"], stream, m["task"], m["tuple"]))
            # Nearly every call sends an ack, so it is put together without the encoder. An id has only digits.
            ack = f'{{"command":"ack","id":"{m["id"]}"'
            if self._timers:
                ack += ',"timers":' + _encode(self._timers)
            ack = self.state._commit(ack)
        except Reject as reason:
            self._send_rejection(m["id"], reason)
        except Exception:
            self._send_traceback()
            self._send({"command": "fail", "id": m["id"]})
        else:
            self._send_json(ack)
        self._may_emit = False
        self._timers.clear()

    def _answer_query(self, name: str, args: Any) -> None:
        self.state._read_only = True
        try:
            if name not in self._queries:
                raise LookupError(f"no query is named {name!r}")
            result = _encode(getattr(self, name)(args))
            if flaw := _flaw(json.loads(result), 0):
                raise ValueError(f"the answer {flaw[1]}")
            answer = f'{{"command":"answer","result":{result}}}'
            if len(answer) > _MAX_MESSAGE:
                raise ValueError(f"the answer takes over {_MAX_MESSAGE >> 20} MiB as JSON")
        except Exception as error:
            # A caller can make a query fail at will, so the traceback stays out of the usual log.
            self.log(traceback.format_exc(), "debug")
            answer = _encode({"command": "answer", "msg": f"{type(error).__name__}: {error}"})
        self.state._read_only = False
        self._send_json(answer)


class Spout(_Component):
    """Override next. An exception ends the process, which is then restarted."""

    def next(self) -> None:
        """Emits a tuple, a few or none. It must not wait for long."""
        raise NotImplementedError

    def ack(self, id: Any) -> None:
        """Called when the tuple that was emitted with this id is processed."""

    def fail(self, id: Any) -> None:
        """Called when it has failed or timed out. Emit it again to replay it."""

    def activate(self) -> None:
        """Called before the first next, and after a pause."""

    def deactivate(self) -> None:
        """Called when the topology is paused or drains."""

    def emit(
        self,
        values: Sequence[Any],
        id: Any = None,
        stream: str | None = None,
        task: int | None = None,
        need_tasks: bool = False,
    ) -> list[int] | None:
        """Emits values, tracked if they have an id: any JSON value."""
        return self._emit({"id": id}, values, stream, task, need_tasks)

    def end(self) -> None:
        """Says that only replays will follow. Storm does not know this."""
        self._send({"command": "end"})

    def _handle(self, m: _Message) -> None:
        if m["command"] in ("ack", "fail"):
            getattr(self, m["command"])(m["id"])
        elif m["command"] in ("next", "activate", "deactivate"):
            getattr(self, m["command"])()
        self._send({"command": "sync"})
