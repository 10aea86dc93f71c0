"""Parsers for the HTML and SVG representations of positions and tables."""

from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree


class ParsedHtml(HTMLParser):
    def __init__(self, displayable):
        super().__init__()
        self.tags, self.text_nodes = [], []
        self.feed(displayable._repr_html_())
        self.text = "".join(self.text_nodes)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text_nodes.append(data)


class ParsedGraph:
    def __init__(self, position):
        self.root = ElementTree.fromstring(position.graph().svg)
        self.text = " ".join(self.root.itertext())
        groups = [(group.get("class", ""), group) for group in self.root.iterfind(".//{*}g")]
        self.class_counts = Counter(css_class for css_class, _ in groups)
        self.edge_labels = [
            "".join(group.itertext()) for css_class, group in groups if css_class == "caption"
        ]
        self.nodes = [
            (
                " ".join(text.text for text in group.iterfind("{*}text")),
                css_class.removeprefix("node "),
            )
            for css_class, group in groups
            if css_class.startswith("node")
        ]
