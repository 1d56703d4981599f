"""The cache. No other code touches its folder."""

from longread.store.cache import MODEL_PREFIX, Cache, CachedSource, Entry, WeightStore

__all__ = ["MODEL_PREFIX", "Cache", "CachedSource", "Entry", "WeightStore"]
