"""OpenTelemetry spans: the GenAI and OpenInference conventions, and the libraries and stores that build on them.

Checked against recorded traces, five instrumentations and the Python SDK's protobuf. From documentation or source
alone: the collector's files, messages in span events, and Phoenix's rows.
"""
