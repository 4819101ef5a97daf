"""Measurements that are too slow or too noisy to be tests. Run them on an idle machine."""
