"""A web page that shows a service, a recording or a model. The page itself is in page/."""
