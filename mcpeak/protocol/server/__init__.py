"""The core of the mock, the adapter and the bridge, on stdio and Streamable HTTP."""
