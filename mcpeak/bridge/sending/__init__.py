"""From a request of the model to an HTTP answer. Nothing here knows a format."""
