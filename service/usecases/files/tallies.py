"""A model's answers beside a file's labels, collected batch by batch and turned into figures."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Sequence

import msgspec
import numpy as np

from service.bayes.tuning.leave_one_out import MAX_RANKED, Predictions
from service.decision.results import Result
from service.formats import Record
from service.results import labels_of
from service.usecases.core import ModelView
from service.usecases.quality import report
from service.usecases.quality.multi_label import report as pair_report

type Judged = tuple[report.Figures, dict[str, report.Curve]]


def tally_for(view: ModelView) -> Tally:
    return (_ListTally if view.model.settings.multi_label else _OneLabelTally)(view)


class Tally(ABC):
    top: int  # How many scores it needs for a text.

    def __init__(self, view: ModelView) -> None:
        own = [label.name for label in view.labels.in_use()]
        names = [*own, *view.base_labels, *(label.name for label in view.unseen_labels)]
        self._view, self._known = view, set(names)
        self._columns = {name: column for column, name in enumerate(names)}
        # A label that the model lacks is created in memory only. Its texts count as mistakes.
        view.model.settings = msgspec.structs.replace(view.model.settings, allowed_labels=None)

    @abstractmethod
    def add(self, records: Sequence[Record], results: Sequence[Result]) -> None: ...

    @abstractmethod
    def figures(self, version: int, method: str) -> Judged: ...

    @property
    def unknown_labels(self) -> list[str]:
        return sorted(self._columns.keys() - self._known)

    def _column(self, name: str) -> int:
        return self._columns.setdefault(name, len(self._columns))

    def _true_columns(self, record: Record) -> list[int]:
        columns = []
        for name in labels_of(record.label):
            label = self._view.labels.find(name)
            if label is None or label.name not in self._known:
                label = self._view.targets.resolver.get_or_create(name, f"row {record.row}, label")
            columns.append(self._column(label.name))
        return columns


class _OneLabelTally(Tally):
    """Judges the best guess, even where the model abstains."""

    top = MAX_RANKED

    def __init__(self, view: ModelView) -> None:
        super().__init__(view)
        self._truths: list[int] = []
        self._parts: list[Predictions] = []

    def add(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        self._truths += [column for record in records for column in self._true_columns(record)]
        # A ranking is filled up by repeating its last label, with no probability.
        missing = (0, 0), (0, MAX_RANKED - len(results[0].scores))
        columns = [[self._column(score.label) for score in result.scores] for result in results]
        probabilities = [[score.probability for score in result.scores] for result in results]
        means = np.array([result.expected or 0.0 for result in results])
        self._parts.append(
            Predictions(np.pad(columns, missing, "edge"), np.pad(probabilities, missing), means)
        )

    def figures(self, version: int, method: str) -> Judged:
        view, settings = self._view, self._view.model.settings
        thresholds = np.full(len(self._columns), np.nan)
        inherited = view.base.settings.thresholds if view.base else {}
        for name, threshold in (*inherited.items(), *settings.thresholds.items()):
            if (present := view.present_name(name)) in self._columns:
                thresholds[self._columns[present]] = threshold
        weights, predictions = np.ones(len(self._truths)), Predictions.joined(self._parts)
        truths = report.Truths(list(self._columns), np.array(self._truths), weights, thresholds)
        figures = report.figures(version, settings.rule, truths, {method: predictions}, method)
        return figures, report.curves(truths, predictions)


class _ListTally(Tally):
    """Judges each pair of a text and a label. Where the model abstains, it has found no label."""

    # Only the curves look beyond the answer, and labels further down are too unlikely to show.
    top = 30

    def __init__(self, view: ModelView) -> None:
        super().__init__(view)
        self._rows = 0
        self._texts, self._labels, self._probabilities = array("q"), array("q"), array("d")
        self._truths, self._answered = array("b"), array("b")

    def add(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for record, result in zip(records, results, strict=True):
            truths = set(self._true_columns(record))
            answered = set(map(self._column, result.labels or ()))
            scores = {self._column(each.label): each.probability for each in result.scores}
            pairs = dict.fromkeys(truths, 0.0) | scores
            self._texts.extend([self._rows] * len(pairs))
            self._labels.extend(pairs)
            self._probabilities.extend(pairs.values())
            self._truths.extend(column in truths for column in pairs)
            self._answered.extend(column in answered for column in pairs)
            self._rows += 1

    def figures(self, version: int, method: str) -> Judged:
        texts, probabilities = np.asarray(self._texts), np.asarray(self._probabilities)
        cases = pair_report.Cases(
            list(self._columns),
            np.ones(self._rows),
            texts,
            np.asarray(self._labels),
            np.asarray(self._truths, np.bool_),
            np.ones(len(texts)),
        )
        answers = pair_report.Answers(probabilities, np.asarray(self._answered, np.bool_), None)
        figures = pair_report.figures(version, cases, {method: answers}, method)
        return figures, pair_report.curves(cases, probabilities)
