def test_the_service_is_ready_and_needs_a_key(service):
    assert service.request("GET", "/readyz", key="").status == 200
    assert service.request("GET", "/v1/jobs", key="").status == 401
    assert service.backend.redis.config_get("appendfsync") == {"appendfsync": "always"}
    assert all(service.child(name).is_running() for name in ("redis", "minio", "gateway", "worker"))
