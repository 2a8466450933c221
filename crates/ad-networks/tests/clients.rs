use ad_networks::{Client, Source};
use futures::TryStreamExt;
use jiff::civil::Date;
use mocks::{
    levelplay, max,
    reports::{Fault, LINK_SIGNATURE, ReportServer},
};

const DAY: Date = Date::constant(2026, 12, 10);
const TEXT: &str = "the forty bytes of a rather small report";

struct Network {
    server: ReportServer,
    source: Source,
    secret: &'static str,
}

impl Network {
    async fn start(settings: &str, secret: &'static str) -> Self {
        let server = ReportServer::start().await.unwrap();
        let settings =
            format!("name = 'ads'\nsecret = 's'\n{}", settings.replace("URL", &server.url()));
        Self { source: toml::from_str(&settings).unwrap(), server, secret }
    }

    /// MAX, with the day published.
    async fn max() -> Self {
        let settings = "kind = 'max'\napp = 'jp.example'\nplatform = 'ios'\nendpoint = 'URL'";
        let network = Self::start(settings, max::SECRET).await;
        network.server.publish_max("jp.example", "ios", DAY, TEXT);
        network
    }

    async fn files(&self) -> Result<Option<Vec<Vec<u8>>>, String> {
        let fetched = Client::new().unwrap().fetch(&self.source, DAY, Some(self.secret)).await;
        let Some(downloads) = fetched.map_err(|error| safe(format!("{error:?}")))? else {
            return Ok(None);
        };
        let mut files = Vec::new();
        for download in downloads {
            let chunks = download.into_stream().try_collect::<Vec<_>>().await;
            files.push(chunks.map_err(|error| safe(error.to_string()))?.concat());
        }
        Ok(Some(files))
    }

    async fn gives_the_text(&self) {
        assert_eq!(self.files().await, Ok(Some(vec![TEXT.into()])));
    }
}

fn safe(error: String) -> String {
    assert!(LINK_SIGNATURE.starts_with("dummy") && !error.contains("dummy"), "leaked: {error}");
    error
}

#[tokio::test]
async fn max_is_asked_for_impressions_and_may_be_late() {
    let max = Network::max().await;
    max.server.inject(Fault::Late, 1);
    assert_eq!(max.files().await, Ok(None));
    max.gives_the_text().await;
    assert_eq!(
        max.server.requests()[0],
        "/max/userAdRevenueReport?api_key=dummy-max-report-key&date=2026-12-10&platform=ios\
         &application=jp.example&aggregated=false"
    );
}

#[tokio::test]
async fn an_app_that_max_does_not_know_is_not_merely_late() {
    let mut max = Network::max().await;
    max.source.app = Some(max::UNKNOWN_APP.into());
    assert!(max.files().await.unwrap_err().contains("no such app"));
}

#[tokio::test]
async fn levelplay_gives_every_file() {
    let settings = "kind = 'levelplay'\napp = 'key'\nendpoint = 'URL/'";
    let mut network = Network::start(settings, levelplay::SECRET).await;
    assert_eq!(network.files().await, Ok(None));
    network.server.publish_levelplay("key", DAY, &["one", "two"]);
    assert_eq!(
        network.files().await,
        Ok(Some(vec![levelplay::gzip("one"), levelplay::gzip("two")]))
    );

    network.secret = r#"{"secret_key": "dummy-wrong", "refresh_token": "dummy-wrong"}"#;
    assert!(network.files().await.unwrap_err().contains("credentials were refused"));
    network.secret = "\"dummy-wrong\"";
    assert!(network.files().await.unwrap_err().contains("must be JSON"));
}

#[tokio::test]
async fn a_plain_address_is_late_until_its_file_is_there() {
    let network =
        Network::start("kind = 'csv'\nurl = 'URL/files/{date}.csv'", "Bearer dummy").await;
    assert_eq!(network.files().await, Ok(None));
    network.server.publish_file("2026-12-10.csv", "");
    assert_eq!(network.files().await, Ok(Some(vec![vec![]])));
    network.server.publish_file("2026-12-10.csv", TEXT);
    network.gives_the_text().await;
}

#[tokio::test]
async fn brief_failures_and_expired_links_are_overcome() {
    let max = Network::max().await;
    for fault in [Fault::ApiDown, Fault::StorageDown, Fault::ExpiredLink] {
        max.server.inject(fault, 1);
    }
    max.gives_the_text().await;
    assert_eq!(max.server.requests().len(), 6);
}

#[tokio::test]
async fn a_cut_download_resumes_where_it_broke() {
    let max = Network::max().await;
    max.server.inject(Fault::CutAfter(7), usize::MAX);
    max.gives_the_text().await;
    assert!(max.server.requests().last().unwrap().ends_with(" bytes=35-"));

    max.server.clear_faults();
    max.server.inject(Fault::CutAfter(7), 1);
    max.server.inject(Fault::IgnoreRange, 1);
    max.gives_the_text().await;
}

#[tokio::test]
async fn a_download_that_gets_no_further_is_an_error() {
    let max = Network::max().await;
    max.server.inject(Fault::CutAfter(7), usize::MAX);
    max.server.inject(Fault::IgnoreRange, usize::MAX);
    assert!(max.files().await.unwrap_err().contains("cut short at byte 7"));
}

#[tokio::test]
async fn two_revisions_are_never_spliced() {
    let max = Network::max().await;
    max.server.inject(Fault::CutAfter(7), 1);
    let files = Client::new().unwrap().fetch(&max.source, DAY, Some(max.secret)).await;
    let mut file = files.unwrap().unwrap().remove(0);
    file.chunk().await.unwrap();
    max.server.publish_max("jp.example", "ios", DAY, TEXT.to_uppercase());
    let error = file.into_stream().try_collect::<Vec<_>>().await.unwrap_err();
    assert!(error.to_string().contains("changed during its download"));
}

#[tokio::test]
async fn lasting_failures_are_errors_without_keys_or_links() {
    let mut max = Network::max().await;
    for (fault, cause) in [(Fault::ApiDown, "503"), (Fault::ExpiredLink, "403")] {
        max.server.inject(fault, usize::MAX);
        let error = max.files().await.unwrap_err();
        assert!(
            error.starts_with("cannot fetch `ads` for 2026-12-10") && error.contains(cause),
            "{error}"
        );
        max.server.clear_faults();
    }
    max.secret = "dummy-wrong";
    let error = Client::new().unwrap().check(&max.source, DAY, Some(max.secret)).await.unwrap_err();
    assert!(safe(format!("{error:?}")).contains("credentials were refused"));
}
