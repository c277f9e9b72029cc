"""OpenTelemetry spans in the GenAI and OpenInference conventions."""
