//! Serves the site from the live database.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use serde::Deserialize;

use super::address::Page;
use super::layout::View;
use super::snapshot::Snapshot;
use super::{Site, Source};
use crate::history::Names;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; \
                      form-action 'self'; frame-ancestors 'none'";
const POLL: Duration = Duration::from_millis(500);

struct Server {
    source: Source,
    repo: PathBuf,
    current: Mutex<Option<Arc<Edition>>>,
}

/// One state of the database.
struct Edition {
    version: i64,
    snapshot: Snapshot,
    /// The pages that sum up all of history, each drawn once.
    summaries: BTreeMap<Page, OnceLock<String>>,
}

/// Answers on `listener` until the process ends. Revisions are looked up in `repo`.
pub fn serve(source: Source, repo: PathBuf, listener: TcpListener) -> Result<()> {
    let server = Arc::new(Server { source, repo, current: Mutex::default() });
    let watcher = server.clone();
    std::thread::spawn(move || {
        loop {
            // A request meets the same error, and tells of it.
            watcher.prepare().ok();
            std::thread::sleep(POLL);
        }
    });
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let router = Router::new().fallback(get(answer)).with_state(server);
        Ok(axum::serve(tokio::net::TcpListener::from_std(listener)?, router).await?)
    })
}

async fn answer(State(server): State<Arc<Server>>, headers: HeaderMap, uri: Uri) -> Response {
    // A web page whose own name is made to resolve to this machine could otherwise read the results.
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(host, |(name, _)| name);
    if !["localhost", "127.0.0.1", "[::1]"].contains(&name) {
        return (StatusCode::FORBIDDEN, "wavegauge answers only as localhost or 127.0.0.1\n").into_response();
    }
    match tokio::task::spawn_blocking(move || server.answer(&uri)).await.unwrap_or_else(|error| Err(error.into())) {
        Ok(response) => response,
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("error: {error:#}\n")).into_response(),
    }
}

impl Server {
    fn edition(&self) -> Result<Arc<Edition>> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        let version = self.source.store.version()?;
        if let Some(edition) = current.as_ref().filter(|edition| edition.version == version) {
            return Ok(edition.clone());
        }
        let snapshot = Snapshot::of(&self.source.store)?;
        let pages = snapshot.suites.keys().cloned().map(Page::Suite).chain([Page::Overview]);
        let summaries = pages.map(|page| (page, OnceLock::new())).collect();
        Ok(current.insert(Arc::new(Edition { version, snapshot, summaries })).clone())
    }

    /// Draws the summaries before anyone asks for them.
    fn prepare(&self) -> Result<()> {
        let edition = self.edition()?;
        let mut missing = edition.summaries.iter().filter(|(_, text)| text.get().is_none());
        missing.try_for_each(|(page, _)| self.render(&edition, page).map(drop))
    }

    fn site<'a>(&'a self, edition: &'a Edition) -> Site<'a> {
        Site { source: &self.source, snapshot: &edition.snapshot, plan: None }
    }

    fn render(&self, edition: &Edition, page: &Page) -> Result<String> {
        let kept = edition.summaries.get(page);
        if let Some(text) = kept.and_then(OnceLock::get) {
            return Ok(text.clone());
        }
        let text = self.site(edition).render(page, None)?;
        if let Some(kept) = kept {
            kept.get_or_init(|| text.clone());
        }
        Ok(text)
    }

    fn answer(&self, uri: &Uri) -> Result<Response> {
        let edition = self.edition()?;
        let missing = |title: &str, text: &str| {
            let page = View::from_root(self.site(&edition), "/").notice(title, text);
            respond(StatusCode::NOT_FOUND, &Page::Overview, page.into_string())
        };
        let page = match uri.path() {
            "/" => Some(Page::Overview),
            "/compare" => {
                return Ok(match self.comparison(uri) {
                    Ok(page) => Redirect::to(&format!("/{}", page.path())).into_response(),
                    Err(error) => missing("No such run", &format!("{error:#}")),
                });
            }
            path => edition.snapshot.page(path.strip_prefix('/').unwrap_or(path)),
        };
        Ok(match page {
            Some(page) => respond(StatusCode::OK, &page, self.render(&edition, &page)?),
            None => missing("No such page", "The database has no such run, suite or kernel. It may have been pruned."),
        })
    }

    fn comparison(&self, uri: &Uri) -> Result<Page> {
        #[derive(Deserialize)]
        struct Sides {
            base: String,
            head: String,
        }
        let Query(Sides { base, head }) = Query::try_from_uri(uri)?;
        let names = Names { store: &self.source.store, repo: &self.repo };
        let head = names.run(head.trim())?;
        Ok(Page::Comparison([names.base(base.trim(), &head)?.id, head.id]))
    }
}

fn respond(status: StatusCode, page: &Page, text: String) -> Response {
    let headers = [
        (header::CONTENT_TYPE, page.media_type()),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (status, headers, text).into_response()
}
