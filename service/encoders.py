"""Sentence encoders: finding their files, loading them, and turning texts into unit vectors.

Their libraries are imported on first use, so that a service without an encoder pays nothing.
"""

import hashlib
import logging
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import regex
from threadpoolctl import threadpool_limits

from service.bayes.counts.vectors import Vectors
from service.config import ENGLISH, Config
from service.errors import EncoderUnavailableError

_log = logging.getLogger(__name__)

MAX_TOKENS = 128
# More than that many tokens ever take up. The cut keeps a huge text from being tokenised whole.
_MAX_CHARACTERS = 16 * MAX_TOKENS
_MAX_CACHED_NAMES = 10_000
# A failure is repeated for this long, so that a stream of requests does not wait on the hub.
_RETRY_SECONDS = 10
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LETTER, _LATIN_LETTER = regex.compile(r"\p{Letter}"), regex.compile(r"\p{Latin}")


class Encoder:
    """Any thread may use it. Encoding takes milliseconds, and releases the GIL."""

    def __init__(self, network: Path, tokenizer: Path, only_latin: bool) -> None:
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        # Scoring vectors takes small matrix products, on which BLAS's threads would only spin.
        threadpool_limits(1, "blas")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # There is a worker for each core already.
        options.log_severity_level = 4  # Its errors are raised too, and its lines are not JSON.
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        rules = tokenizers.Tokenizer.from_file(str(tokenizer))
        rules.padding, rules.truncation = None, tokenizers.Truncation(MAX_TOKENS)
        self._tokenizer, self._only_latin = rules.compile(), only_latin
        self.dimensions = len(self._vector("text"))
        # It tells these files from any others, whatever name they are given.
        self.tag = _digest(network, tokenizer)
        self._of_name = lru_cache(_MAX_CACHED_NAMES)(self._name_vector)

    def encode(self, texts: Sequence[str]) -> Vectors:
        """A row for each text. It is zero for one in a script that the encoder cannot read."""
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        # One at a time, since in a quantised network a text's vector depends on its whole batch.
        for row, text in enumerate(texts):
            if self._can_read(start := text.lstrip()[:_MAX_CHARACTERS]):
                try:
                    vectors[row] = self._vector(start)
                except Exception as error:  # The runtime's errors have no narrower base class.
                    _log.error("An encoder failed on a text: %r", error)
                    raise EncoderUnavailableError(
                        "The model's encoder failed on a text, so nothing was changed.",
                        advice="The service's log has the cause.",
                    ) from error
        return vectors

    def encode_names(self, names: Sequence[str]) -> Vectors:
        """As `encode`, for the names of labels."""
        vectors = np.array([self._of_name(name) for name in names], np.float32)
        return vectors.reshape(len(names), self.dimensions)

    def _name_vector(self, name: str) -> Vectors:
        return self.encode([name.replace("_", " ")])

    def _can_read(self, text: str) -> bool:
        if self._only_latin and not text.isascii():
            return 2 * len(_LATIN_LETTER.findall(text)) > len(_LETTER.findall(text))
        return _LETTER.search(text) is not None

    def _vector(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        outputs = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        summed: Vectors = outputs.reshape(-1, outputs.shape[-1]).sum(axis=0)
        summed /= np.sqrt(summed @ summed)
        return summed


class Encoders:
    """The encoders that the operator offers, each loaded when this process first needs it."""

    def __init__(self, config: Config) -> None:
        self._places = config.encoder_places()
        self._loaded: dict[str, Encoder] = {}
        self._failed_at: dict[str, float] = {}
        self._loading = {name: threading.Lock() for name in self._places}

    def get(self, name: str, tag: int | None = None) -> Encoder:
        """It may have to be downloaded. With a `tag`, it must be the encoder that has that tag."""
        encoder = self._loaded.get(name) or self._load(name)
        if tag not in (None, encoder.tag):
            raise EncoderUnavailableError(
                f"The encoder {name!r} is no longer the one that encoded this model's documents.",
                advice="Set the model's encoder again, to encode them anew.",
            )
        return encoder

    def _load(self, name: str) -> Encoder:
        if name not in self._places:
            raise EncoderUnavailableError(
                f"This service has no encoder {name!r}.",
                advice="Add it to BAYESD_ENCODERS, or set the model's encoder to null.",
            )
        with self._loading[name]:
            may_try = time.monotonic() > self._failed_at.get(name, -np.inf) + _RETRY_SECONDS
            if name not in self._loaded and may_try:
                try:
                    self._loaded[name] = Encoder(*files_of(self._places[name]), name == ENGLISH)
                # The runtime's and the tokenizer's errors have no narrower base class.
                except Exception as error:
                    _log.error("The encoder %s could not be loaded: %r", name, error)
                    self._failed_at[name] = time.monotonic()
        if name not in self._loaded:
            advice = "On first use the service must reach huggingface.co. Its log has the cause."
            raise EncoderUnavailableError(
                f"The encoder {name!r} could not be loaded, so nothing was changed.",
                advice="The service's log has the cause."
                if _is_folder(self._places[name])
                else advice,
            )
        return self._loaded[name]


def files_of(place: str) -> tuple[Path, Path]:
    """The network and the tokenizer, in a folder or in `owner/name@revision` on the hub."""
    return _find(place, _NETWORKS), _find(place, ["tokenizer.json"])


def _is_folder(place: str) -> bool:
    return place.startswith(("/", "."))


def _find(place: str, names: Sequence[str]) -> Path:
    """The first of these files that is there."""
    if _is_folder(place):
        paths: Iterable[str | Path] = (Path(place, name) for name in names)
    else:
        paths = _from_hub(place, names)
    if (found := next(filter(Path.is_file, map(Path, paths)), None)) is None:
        raise FileNotFoundError(f"{place} has no {' or '.join(names)}.")
    return found


def _from_hub(place: str, names: Sequence[str]) -> Iterator[str]:
    import huggingface_hub as hub

    repository, _, revision = place.partition("@")
    for name in names:
        cached = hub.try_to_load_from_cache(repository, name, revision=revision or None)
        if isinstance(cached, str):
            yield cached
    for name in names:
        # With no network this fails at once, while a download would retry for half a minute.
        if hub.file_exists(repository, name, revision=revision or None):
            yield hub.hf_hub_download(repository, name, revision=revision or None)


def _digest(*paths: Path) -> int:
    digests = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digests.update(hashlib.file_digest(file, "sha256").digest())
    return int.from_bytes(digests.digest()[:4])
