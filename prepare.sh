#!/bin/sh
# Compiles dist/. npm runs this in a clone: after installing, before packing, and to install from git.
set -e

# In this case npm links to its temporary clone, and then deletes it. The first variable marks an install from git.
if [ -n "$_PACOTE_NO_PREPARE_" ] && [ "$npm_config_global" = true ] && [ "$npm_config_install_links" != true ]; then
  echo 'To install Tidemark globally from git, run npm pack <url>, and then npm install -g with the tarball.' >&2
  exit 1
fi

if [ ! -x node_modules/.bin/tsc ]; then
  npm ci --no-global --include=dev --ignore-scripts --no-audit --no-fund >&2
fi
npm run -s compile
