"""The cache. No other code touches its folder."""

from longread.store.cache import Cache, CachedSource, Entry

__all__ = ["Cache", "CachedSource", "Entry"]
