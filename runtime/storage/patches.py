"""Arrays as a series of patches, so that a save writes only the chunks that changed."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray

from trodden.motion.records import Arrays

CHUNK_BYTES = 64
CHUNKS_PER_PATCH = 16_384


class Patch(NamedTuple):
    array: str
    chunks: bytes  # little-endian uint32: where each chunk of `data` belongs
    data: bytes

    @property
    def size(self) -> int:
        return len(self.chunks) + len(self.data)


class Shadow:
    """A copy of some arrays' bytes that knows which chunks are not yet on disk."""

    def __init__(self) -> None:
        self.layout = ""
        self._chunks: dict[str, NDArray[np.uint8]] = {}
        self._unsaved: dict[str, NDArray[np.bool_]] = {}

    @property
    def size(self) -> int:
        return sum(chunks.nbytes for chunks in self._chunks.values())

    def update(self, arrays: Arrays) -> None:
        self.layout = repr({name: _describe(array) for name, array in arrays.items()})
        for name in self._chunks.keys() - arrays.keys():
            del self._chunks[name], self._unsaved[name]
        for name, array in arrays.items():
            data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            chunks, unsaved = self._room_for(name, len(data))
            for start in range(0, len(chunks), CHUNKS_PER_PATCH):  # so no second copy is held
                part = slice(start, start + CHUNKS_PER_PATCH)
                new = _as_chunks(data[part.start * CHUNK_BYTES : part.stop * CHUNK_BYTES])
                # Eight words to a chunk give eight flags, which read as one word.
                differs = (new.view(np.uint64) != chunks[part].view(np.uint64)).view(np.uint64)
                changed = np.flatnonzero(differs)
                chunks[part][changed], unsaved[part][changed] = new[changed], True

    def patches(self, *, everything: bool) -> Iterator[Patch]:
        for name, chunks in self._chunks.items():
            wanted = np.flatnonzero(self._unsaved[name] | everything).astype("<u4")
            for start in range(0, len(wanted), CHUNKS_PER_PATCH):
                part = wanted[start : start + CHUNKS_PER_PATCH]
                yield Patch(name, part.tobytes(), chunks[part].tobytes())

    def has_unsaved(self) -> bool:
        return any(unsaved.any() for unsaved in self._unsaved.values())

    def mark_saved(self) -> None:
        for unsaved in self._unsaved.values():
            unsaved[:] = False

    def _room_for(self, name: str, size: int) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
        """Chunks that are new are unsaved, whatever they hold."""
        chunks = self._chunks.setdefault(name, _blank_chunks(0))
        unsaved = self._unsaved.setdefault(name, np.ones(0, bool))
        before, count = len(chunks), -(-size // CHUNK_BYTES)
        chunks.resize((count, CHUNK_BYTES), refcheck=False)
        unsaved.resize(count, refcheck=False)
        unsaved[before:] = True
        return chunks, unsaved


def assemble(layout: str, patches: Iterable[Patch]) -> Arrays:
    """Apply patches in order. Those parts of them that the layout no longer has are dropped."""
    shapes = {name: _parse(*entry) for name, entry in ast.literal_eval(layout).items()}
    sizes = {name: dtype.itemsize * int(np.prod(shape)) for name, (dtype, shape) in shapes.items()}
    chunks = {name: _blank_chunks(size) for name, size in sizes.items()}
    for patch in patches:
        if patch.array in chunks:
            places = np.frombuffer(patch.chunks, "<u4")
            data = np.frombuffer(patch.data, np.uint8).reshape(len(places), CHUNK_BYTES)
            inside = places < len(chunks[patch.array])
            chunks[patch.array][places[inside]] = data[inside]
    return {
        name: chunks[name].reshape(-1)[: sizes[name]].view(dtype).reshape(shape)
        for name, (dtype, shape) in shapes.items()
    }


def _blank_chunks(size: int) -> NDArray[np.uint8]:
    return np.zeros((-(-size // CHUNK_BYTES), CHUNK_BYTES), np.uint8)


def _as_chunks(data: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if spare := -len(data) % CHUNK_BYTES:
        data = np.concatenate([data, np.zeros(spare, np.uint8)])
    return data.reshape(-1, CHUNK_BYTES)


def _describe(array: NDArray[Any]) -> tuple[Any, bool, tuple[int, ...]]:
    return dtype_to_descr(array.dtype), array.dtype.isalignedstruct, array.shape


def _parse(descr: Any, aligned: bool, shape: tuple[int, ...]) -> tuple[np.dtype[Any], Any]:
    dtype = descr_to_dtype(descr)
    if aligned:  # numba compiles again for a record that differs only in this flag
        dtype = np.dtype([(name, dtype[name]) for name in dtype.names or ()], align=True)
    return dtype, shape
