//! `wavegauge serve`.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};
use clap::Args;

use super::Options;
use crate::cli::results::select::Repository;
use crate::cli::{Common, Format};
use crate::report::site;
use crate::store::Store;

/// Show the dashboard from the live database, to this machine only
#[derive(Args)]
#[command(after_help = "Examples:
  wavegauge serve
  wavegauge serve --db ci.db --port 0")]
pub struct Serve {
    /// The port on 127.0.0.1; 0 takes any free one
    #[arg(long, default_value_t = 8750)]
    port: u16,
    #[command(flatten)]
    repository: Repository,
    #[command(flatten)]
    options: Options,
}

impl Serve {
    pub fn run(self, common: &Common) -> Result<()> {
        let source = self.options.source(Store::open_read_only(&common.db)?)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, self.port))
            .with_context(|| format!("cannot listen on port {}; choose another with --port", self.port))?;
        let url = format!("http://{}/", listener.local_addr()?);
        match common.format {
            Format::Json => writeln!(io::stdout(), "{}", serde_json::json!({"url": url})),
            _ => writeln!(io::stdout(), "Serving {url} until Ctrl-C."),
        }?;
        site::serve(source, self.repository.repo, listener)
    }
}
