use axum::Router;
use axum::response::Redirect;
use axum::routing::get;
use tokio::sync::Barrier;

use super::*;

async fn crawl_router(router: Router, limit: usize) -> Findings {
    let address = site::serve(router).await.unwrap();
    let found = tokio::time::timeout(Duration::from_secs(60), crawl(address, limit));
    found.await.expect("the crawl hung").unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_page_is_fetched_once_and_within_the_limit() {
    for (pages, limit) in [(1, 4), (20, 1), (200, 8)] {
        let site = Site::new(pages);
        let found = crawl_router(site.router(), limit).await;
        assert!(found.failures.is_empty(), "{:?}", found.failures);

        let traffic = site.traffic.lock();
        assert_eq!(traffic.hits, (0..pages).map(|page| (page, 1)).collect());
        assert!(traffic.peak <= limit, "{} at once", traffic.peak);
    }
}

#[tokio::test]
async fn the_whole_limit_is_used() {
    // No page answers until all three have been asked for.
    let barrier = Arc::new(Barrier::new(3));
    let router = Router::new()
        .route("/", get(r#"<a href="/a"><a href="/b"><a href="/c">"#))
        .route("/{page}", get(|| async move { _ = barrier.wait().await }));
    let found = crawl_router(router, 3).await;
    assert_eq!((found.paths.len(), found.failures.len()), (4, 0));
}

#[tokio::test]
async fn a_broken_link_is_reported_and_the_rest_go_on() {
    let router = Router::new()
        .route("/", get(r#"<a href="/broken"><a href="/a">"#))
        .route("/a", get(r#"<a href="/b">"#))
        .route("/b", get(""));
    let found = crawl_router(router, 1).await;
    let failures: Vec<_> = found.failures.iter().map(|e| format!("{e:#}")).collect();
    assert_eq!(failures, ["/broken: 404 Not Found"]);
    assert!(found.paths.contains("/b"));
}

#[tokio::test]
async fn links_and_redirects_to_another_site_are_not_followed() {
    let other = Site::new(1);
    let address = site::serve(other.router()).await.unwrap();
    let home = format!(r#"<a href="http://{address}/"><a href="//{address}/"><a href="/away">"#);
    let away = Redirect::to(&format!("http://{address}/"));
    let router = Router::new()
        .route("/", get(home))
        .route("/away", get(away));

    let found = crawl_router(router, 4).await;
    assert_eq!(found.paths, ["/", "/away"].map(String::from).into());
    assert!(other.traffic.lock().hits.is_empty());
}
