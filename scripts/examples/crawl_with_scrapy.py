"""Crawl one site with Scrapy, and count each page under the name of its section.

    pip install scrapy
    python crawl_with_scrapy.py https://news.example/ -c news

A page at /sport/final.html gets the label "sport". Its URL is its id, so a later crawl replaces it, and a
page that has gone is removed. To use the pipeline in your own project, copy it and yield documents as items.
"""

import argparse
import asyncio
from urllib.parse import urlsplit

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

import streamfs

BATCH = 200


class StreamfsPipeline:
    """Counts items in batches, on a thread, so that the crawl goes on meanwhile.

    With `streamfs consume` running elsewhere, call `publish` in place of `add_many`.
    """

    def __init__(self, crawler):
        self.collection = streamfs.Collection(crawler.settings.get("STREAMFS_COLLECTION", "default"))
        self.stats, self.waiting = crawler.stats, []

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    async def process_item(self, item):
        self.waiting.append(dict(item))
        if len(self.waiting) % BATCH == 0:
            await self.flush()
        return item

    async def close_spider(self):
        with self.collection:
            await self.flush()

    async def flush(self):
        batch, self.waiting = self.waiting, []
        try:
            report = await asyncio.to_thread(self.collection.add_many, batch)
        except streamfs.Unavailable:
            self.waiting += batch  # Each has an id, so sending it again cannot count it twice.
            raise
        for outcome, count in report.to_dict().items():
            self.stats.inc_value(f"streamfs/{outcome}", count)


class SectionSpider(scrapy.Spider):
    name = "sections"
    handle_httpstatus_list = (404, 410)

    def parse(self, response):
        if response.status in self.handle_httpstatus_list:
            yield {"url": response.url, "delete": True}
        elif isinstance(response, scrapy.http.HtmlResponse):
            folders = urlsplit(response.url).path.split("/")[1:-1]
            yield {"url": response.url, "html": response.text, "labels": folders[:1]}
            yield from response.follow_all(LinkExtractor().extract_links(response))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("start", help="the URL to start from")
    parser.add_argument("-c", "--collection", default="default")
    arguments = parser.parse_args()
    try:
        with streamfs.Collection(arguments.collection) as collection:
            collection.create()
    except streamfs.StreamfsError as error:
        raise SystemExit(str(error)) from None

    process = CrawlerProcess(
        {
            "ITEM_PIPELINES": {StreamfsPipeline: 300},
            "STREAMFS_COLLECTION": arguments.collection,
            "ROBOTSTXT_OBEY": True,
            "TELNETCONSOLE_ENABLED": False,
            "LOG_LEVEL": "WARNING",
        }
    )
    crawler = process.create_crawler(SectionSpider)
    process.crawl(crawler, start_urls=[arguments.start], allowed_domains=[urlsplit(arguments.start).hostname])
    process.start()
    stats = crawler.stats.get_stats()
    counted = [f"{n} {name[9:]}" for name, n in stats.items() if name.startswith("streamfs/") and n]
    print(", ".join(counted) or "no pages")
    raise SystemExit(1 if stats.get("log_count/ERROR") else 0)


if __name__ == "__main__":
    main()
