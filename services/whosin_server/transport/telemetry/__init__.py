"""Metrics, traces and logs. None holds an id, a name or an error's text, which may quote either.

Only a server imports the metrics and traces, so other commands do not wait for their libraries.
"""
