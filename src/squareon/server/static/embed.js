// Served as /embed.js. Defines <squareon-capture>, which docs/web.md describes.

import "./static/capture/element.js";
