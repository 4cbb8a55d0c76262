"""Whatever is done to a model, its SQL counts, its mirrors and a plain recount agree."""

from collections import Counter

import pytest
import sqlalchemy as sa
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

from service.bayes.text.content import Content
from service.bayes.text.terms import is_word
from service.results import labels_of
from service.store import labels, models
from service.store.schema import term_counts
from service.usecases.admin import housekeeping, verify
from service.usecases.core.edit import editing
from service.usecases.train import learning
from service.usecases.train.drafts import Draft, tokenise
from tests.support.client import labelled, target_in
from tests.support.reference import reference_terms

TEXTS = st.lists(
    st.sampled_from(["win", "winner", "noon", "a", "é", "免", "!"]), min_size=1, max_size=4
).map(" ".join)
NAMES = st.sampled_from("wxyz")
IDS = st.sampled_from("12345")
QUICK = settings(max_examples=20, stateful_step_count=25, phases=[Phase.generate])


def mirrored(api, name):
    with api.service.mirrors.using(name, None) as mirror:
        counts = mirror.counts
        return {
            "terms": {
                (key, mirror.labels.name_of(label)): tuple(numbers)
                for key, label, *numbers in counts.terms.entries().tolist()
                if key != 1
            },
            "histograms": counts.histograms.entries().tolist(),
            "lessons": {
                key: (id_, mirror.taught_sets.get(id_)) for key, id_ in mirror.lessons.items()
            },
            "vocabulary": counts.vocabulary,
            "totals": [total[mirror.label_ids].tolist() for total in counts.totals],
        }


def renamed(target, rename):
    return sorted(set(map(rename, target))) if isinstance(target, list) else rename(target)


def machine(api, follower, newcomer, multi_label):
    targets = st.lists(NAMES, max_size=3) if multi_label else NAMES
    # A multi-label model also counts every document under an id that has no name.
    overall = [None] * multi_label

    class Model(RuleBasedStateMachine):
        @initialize(name=st.sampled_from(["default", "other"]))
        def choose(self, name):
            self.name, self.path = name, f"/models/{name}"
            api.put(self.path)
            self.delete_and_create()

        @rule()
        def delete_and_create(self):
            api.delete(self.path)
            api.put(self.path, multi_label=multi_label)
            self.documents, self.now_called = {}, {}

        def called(self, label):
            return renamed(label, lambda name: self.now_called.get(name, name))

        @rule(document_id=IDS, text=TEXTS, label=targets)
        def learn(self, document_id, text, label):
            api.post(f"{self.path}/documents", id=document_id, text=text, **labelled(label))
            self.documents[document_id] = (text, self.called(label))

        @rule(batch=st.dictionaries(IDS, st.tuples(TEXTS, targets), min_size=2))
        def learn_into_the_backlog(self, batch):
            drafts = [Draft(Content(text), label, key) for key, (text, label) in batch.items()]
            spellings = tokenise(drafts)
            with editing(api.service, self.name) as edit:
                learning.write(edit, drafts, spellings, defer=True)
            self.documents |= {
                key: (text, self.called(label)) for key, (text, label) in batch.items()
            }

        @rule(document_id=IDS, text=TEXTS, label=targets)
        def give_feedback(self, document_id, text, label):
            api.post(f"{self.path}/feedback", id=document_id, text=text, **labelled(label))
            self.documents[document_id] = (text, self.called(label))
            answer = follower.classify(text, self.name)
            assert (target_in(answer), answer["taught"]) == (self.called(label), True)

        @rule()
        def settle(self):
            housekeeping.settle_backlogs(api.service)

        @rule(batch=st.dictionaries(IDS, st.tuples(TEXTS, targets), min_size=2))
        def learn_batch(self, batch):
            documents = [
                {"id": key, "text": text, **labelled(label)} for key, (text, label) in batch.items()
            ]
            api.post(f"{self.path}/documents/batch", documents=documents)
            self.documents |= {
                key: (text, self.called(label)) for key, (text, label) in batch.items()
            }

        @precondition(lambda self: self.documents)
        @rule(data=st.data(), label=targets)
        def relabel(self, data, label):
            document_id = data.draw(st.sampled_from(sorted(self.documents)))
            api.patch(f"{self.path}/documents/{document_id}", **labelled(label))
            self.documents[document_id] = (self.documents[document_id][0], self.called(label))

        @precondition(lambda self: self.documents)
        @rule(data=st.data())
        def forget(self, data):
            document_id = data.draw(st.sampled_from(sorted(self.documents)))
            api.delete(f"{self.path}/documents/{document_id}")
            del self.documents[document_id]

        @rule(label=NAMES)
        def forget_label(self, label):
            api.delete(f"{self.path}/documents", label=self.called(label))
            self.documents = {
                key: pair
                for key, pair in self.documents.items()
                if self.called(label) not in labels_of(pair[1])
            }

        def in_use(self):
            return sorted(
                {name for _, label in self.documents.values() for name in labels_of(label)}
            )

        @precondition(lambda self: multi_label and self.in_use())
        @rule(data=st.data())
        def remove_label(self, data):
            old = data.draw(st.sampled_from(self.in_use()))
            api.delete(f"{self.path}/labels", label=old)
            self.documents = {
                key: (text, [name for name in names if name != old])
                for key, (text, names) in self.documents.items()
            }
            self.now_called = {name: now for name, now in self.now_called.items() if now != old}

        @rule()
        def tune(self):
            api.post(f"{self.path}/tune")

        @precondition(lambda self: self.in_use())
        @rule(data=st.data(), new=NAMES)
        def rename_or_merge(self, data, new):
            in_use = self.in_use()
            old = data.draw(st.sampled_from(in_use))
            api.patch(f"{self.path}/labels", label=old, rename_to=new, merge=new in in_use)
            self.documents = {
                key: (text, renamed(label, lambda name: new if name == old else name))
                for key, (text, label) in self.documents.items()
            }
            self.now_called = {
                name: new if self.called(name) == old or name == new else self.called(name)
                for name in "wxyz"
            }

        @invariant()
        def all_agree(self):
            documents, occurrences = Counter(), Counter()
            for text, label in self.documents.values():
                for key, times in reference_terms(text).items():
                    for name in labels_of(label) + overall:
                        documents[key, name] += 1
                        occurrences[key, name] += times
            listed = api.get(f"{self.path}/documents")["documents"]
            assert {x["id"]: (x["text"], target_in(x)) for x in listed} == self.documents
            recount = {cell: (documents[cell], occurrences[cell]) for cell in documents}
            with api.service.database.snapshot() as connection:
                model = models.get(connection, self.name)
                known = labels.read(connection, model)
                rows = connection.execute(
                    sa.select(term_counts).where(term_counts.c.model_id == model.id)
                ).all()
            newcomer.service.mirrors.drop(self.name)
            fresh = mirrored(newcomer, self.name)

            in_sql = {
                (row.term, known.name_of(row.label_id)): (row.document_count, row.occurrence_count)
                for row in rows
            }
            assert fresh["terms"] == recount
            assert in_sql == recount or model.backlog_after is not None
            assert mirrored(follower, self.name) == fresh
            assert all((row.spelling is not None) == is_word(row.term) for row in rows)
            assert fresh["vocabulary"] == len({key for key, _ in recount if is_word(key)})
            assert api.get(self.path)["vocabulary"] == fresh["vocabulary"]
            assert verify.check(api.service, self.name).ok

    return Model


@pytest.mark.parametrize(
    ("changes_bytes", "multi_label"), [(1 << 20, False), (500, False), (1 << 20, True)]
)
def test_counts_mirrors_and_a_recount_agree(make_api, changes_bytes, multi_label):
    workers = (make_api(changes_bytes=changes_bytes) for _ in range(3))

    run_state_machine_as_test(machine(*workers, multi_label), settings=QUICK)
