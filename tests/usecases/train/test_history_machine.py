"""After any undo, a model equals one that is sent only the writes that were not undone."""

import io
import json
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from service.usecases.admin import housekeeping, verify
from tests.support.client import labelled, target_in

IDS = st.sampled_from("abcd")
TEXTS = st.sampled_from(["win now", "win big", "noon", "café 免"])
NAMES = st.sampled_from("xyz")
SOURCES = st.sampled_from(["s", "t"])
LONG_AGO = "2001-01-01T00:00:00Z"
QUICK = settings(max_examples=30, stateful_step_count=20, phases=[Phase.generate])


@dataclass(eq=False)
class Write:
    id: str
    label: str | list[str]
    source: str | None
    text: str | None = None  # None for a relabelling by id.
    of: Write | None = None  # The first of the run of writes about one text.
    is_feedback: bool = False
    created_at: str | None = None
    import_id: str | None = None
    after: datetime | None = None


def state(api, name):
    documents = api.get(f"/models/{name}/documents")["documents"]
    with api.service.mirrors.using(name, None) as mirror:
        name_of = mirror.labels.name_of
        entries = mirror.counts.terms.entries().tolist()
        return {
            "documents": {
                x["id"]: (x["text"], target_in(x), x["created_at"] < "2002") for x in documents
            },
            "counts": {(key, name_of(label)): numbers for key, label, *numbers in entries},
        }


def machine(api, follower, multi_label):
    targets = st.lists(NAMES, max_size=2) if multi_label else NAMES
    api.put("/models/default", multi_label=multi_label)

    class History(RuleBasedStateMachine):
        @initialize()
        def start(self):
            self.name, self.writes, self.files = "one", [], 0
            self.is_unchecked = False
            for name in ("one", "two"):
                api.put(f"/models/{name}")
                api.delete(f"/models/{name}")
            api.put("/models/one", retention_days=30, multi_label=multi_label)

        def path(self, rest):
            return f"/models/{self.name}{rest}"

        def record(self, write):
            last = next((each for each in self.writes[::-1] if each.id == write.id), None)
            write.of = last.of if last and write.text in (None, last.of.text) else write
            self.writes.append(write)

        def send(self, method, path, write, **body):
            write.after, before = datetime.now(UTC), api.get(self.path(""))["version"]
            reply = api.succeed(method, self.path(path), labelled(write.label) | body)
            if reply["version"] > before:
                self.record(write)

        def drop(self, is_dropped):
            dropped = [each for each in self.writes if is_dropped(each)]
            self.is_unchecked = bool(dropped)
            kept = []
            for each in (each for each in self.writes if each not in dropped):
                if each.text or any(earlier.of is each.of for earlier in kept):
                    kept.append(each)
            self.writes = kept

        def held(self, data):
            return data.draw(st.sampled_from(sorted({each.id for each in self.writes})))

        @rule(id=IDS, text=TEXTS, label=targets, source=SOURCES, is_old=st.booleans())
        def learn(self, id, text, label, source, is_old):
            write = Write(id, label, source, text, created_at=LONG_AGO if is_old else None)
            given = {"id": id, "text": text, "source": source, "created_at": write.created_at}
            if any(each.id == id for each in self.writes):
                write.created_at = None  # It is not backdated past its retention.
            self.send("POST", "/documents", write, **given)

        @rule(rows=st.dictionaries(IDS, st.tuples(TEXTS, targets), min_size=1))
        def import_file(self, rows):
            self.files += 1
            name, after = f"{self.files}.jsonl", datetime.now(UTC)
            lines = ({"id": id, "text": x, **labelled(label)} for id, (x, label) in rows.items())
            file = {
                "data": {"file": (io.BytesIO("\n".join(map(json.dumps, lines)).encode()), name)}
            }
            query = "/documents/import?replace=true&id_column=id"
            import_id = api.succeed("POST", self.path(query), **file)["import"]
            for id, (text, label) in rows.items():
                if api.get(self.path(f"/documents/{id}"))["history"][-1]["import"] == import_id:
                    self.record(Write(id, label, name, text, import_id=import_id, after=after))

        @precondition(lambda self: self.writes)
        @rule(data=st.data(), label=targets, source=SOURCES | st.none(), teach=st.booleans())
        def relabel(self, data, label, source, teach):
            write = Write(self.held(data), label, source, is_feedback=teach)
            if teach:
                self.send("POST", "/feedback", write, id=write.id, source=source)
            else:
                self.send("PATCH", f"/documents/{write.id}", write, source=source)

        @precondition(lambda self: self.writes)
        @rule(data=st.data())
        def forget(self, data):
            document_id = self.held(data)
            api.delete(self.path(f"/documents/{document_id}"))
            self.drop(lambda write: write.id == document_id)

        @rule(source=SOURCES, by_deleting=st.booleans())
        def undo_source(self, source, by_deleting):
            if by_deleting:
                api.delete(self.path("/documents"), source=source)
            else:
                self.undo(source=source)
            owners = {each.of: each.source for each in self.writes[::-1]} if by_deleting else {}
            self.drop(lambda write: source in (write.source, owners.get(write.of)))

        @precondition(lambda self: any(each.import_id for each in self.writes))
        @rule(data=st.data())
        def undo_import(self, data):
            ids = sorted({each.import_id for each in self.writes} - {None})
            import_id = ids[data.draw(st.integers(0, 9)) % len(ids)]
            self.undo(**{"import": import_id})
            self.drop(lambda write: write.import_id == import_id)

        @precondition(lambda self: self.writes)
        @rule(back=st.integers(1, 3))
        def undo_since(self, back):
            since = self.writes[-back:][0].after
            self.undo(since=since.isoformat())
            self.drop(lambda write: write.after >= since)

        def undo(self, **what):
            before = state(api, self.name)
            foretold = api.post(self.path("/undo"), **what, dry_run=True)
            assert state(api, self.name) == before
            done = api.post(self.path("/undo"), **what)
            assert {**done, "version": 0} == {**foretold, "version": 0}
            assert done["removed"] == len(before["documents"]) - api.get(self.path(""))["documents"]

        @rule()
        def expire(self):
            housekeeping.expire_documents(api.service)
            old = {each.id for each in self.writes if each.created_at}
            self.drop(lambda write: write.id in old)

        @rule()
        def go_on_with_a_copy(self):
            original, self.name = self.name, "two" if self.name == "one" else "one"
            api.post(self.path("/copy"), **{"from": original})
            self.is_unchecked = bool(self.writes)

        @precondition(lambda self: self.is_unchecked)
        @invariant()
        def equals_a_model_that_saw_only_those_writes(self):
            self.is_unchecked = False
            api.delete("/documents", since="1970-01-01T00:00:00Z")
            for each in self.writes:
                if each.text:
                    text, time = each.text, each.created_at
                    api.post(
                        "/documents", id=each.id, text=text, created_at=time, **labelled(each.label)
                    )
                else:
                    api.patch(f"/documents/{each.id}", **labelled(each.label))

            assert state(follower, self.name) == state(api, "default")
            assert verify.check(api.service, self.name).ok
            taught = {x.of.text for x in self.writes if x.is_feedback}
            for text, _, _ in state(api, "default")["documents"].values():
                assert text in taught or "taught" not in follower.classify(text, self.name)

    return History


@pytest.mark.parametrize("multi_label", [False, True])
def test_undoing_leaves_a_model_that_never_saw_those_writes(make_api, multi_label):
    run_state_machine_as_test(machine(make_api(), make_api(), multi_label), settings=QUICK)
