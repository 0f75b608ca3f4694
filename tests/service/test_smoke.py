from tests.service.serving import service


def test_it(service):
    r = service.wait(service.ask("What is 1 plus 17, times 3?"))
    print(r)
    b = service.wait(service.submit(["a", "b"], expected=[1, None]))
    print(b)
    i = b["id"]
    for p in [
        "/api/service",
        "/api/agents",
        "/metrics",
        "/healthz",
        "/",
        f"/api/runs/{r['id']}/events",
        f"/api/runs/{r['id']}/steps",
        "/openapi.json",
        "/api/batches",
        *[
            f"/api/batches/{i}/{x}"
            for x in "runs?status=&reason=&cursor= runs?status=failed,succeeded runs?reason=x ended progress results results?format=xlsx results?format=csv".split()
        ],
        "/nope",
    ]:
        x = service.http.get(p)
        print(p, x.status_code, x.content[:300])
    for a in "pause resume cancel retry".split():
        service.post(f"/api/batches/{i}/{a}")
    service.post(f"/api/batches/{i}/retry", reason="timeout", max_cost=1)
    print(
        service.call(
            "POST",
            "/api/batches",
            202,
            files={"file": ("q.csv", "question\nhi\n")},
            data={"max_cost": "1", "critique": "true", "price": "1,2"},
        )
    )
    print(service.http.post("/api/session").headers)
    print(service.command.output)
