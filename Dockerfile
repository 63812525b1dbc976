# Any Debian image with Python 3.11 or later and its headers. `make test-image` gives a stand-in.
ARG BASE=python:3.11-slim

# The next stage sees only this list, so a change to the source or to the rest of pyproject.toml installs nothing again.
FROM $BASE AS requirements
COPY pyproject.toml ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
extras = [project['optional-dependencies'][name] for name in ('boosting', 'explain', 'survival')]; \
print(*sum(extras, project['dependencies']), sep='\n')" > /requirements.txt

FROM $BASE AS dependencies
# scikit-survival and its ecos have no wheels for Linux on ARM, so pip compiles them there.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -rf /var/lib/apt/lists/*
COPY --from=requirements /requirements.txt ./
COPY constraints.txt ./
# Only CatBoost's own drawings use plotly and graphviz, and nothing uses Arrow's network protocol or the libraries' tests.
RUN python -m venv /opt/doubleloop \
    && /opt/doubleloop/bin/pip install --no-cache-dir --constraint constraints.txt --requirement requirements.txt \
    && /opt/doubleloop/bin/pip uninstall --yes plotly graphviz \
    && cd /opt/doubleloop/lib/python*/site-packages \
    && rm -r pyarrow/include pyarrow/*flight* \
    && find . -type d -name tests -prune -exec rm -r {} +

FROM $BASE AS package
WORKDIR /source
COPY pyproject.toml README.md ./
COPY app app
COPY worker worker
COPY migrations migrations
RUN python -m venv /opt/doubleloop && /opt/doubleloop/bin/pip install --no-cache-dir --no-deps --root /package .

FROM $BASE
# LightGBM needs OpenMP, and the font is for Chinese, Japanese and Korean names in plots.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 fonts-wqy-microhei && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 doubleloop && install -d -o doubleloop /data /var/cache/doubleloop
# numba ignores a cache that it cannot write, so the kernels are kept in a folder of the user's own.
ENV PATH=/opt/doubleloop/bin:$PATH DOUBLELOOP_DATA_DIR=/data NUMBA_CACHE_DIR=/var/cache/doubleloop
USER doubleloop
WORKDIR /home/doubleloop
EXPOSE 8000
# This needs a key first: see docs/operations.md.
CMD ["doubleloop", "serve", "--host", "0.0.0.0"]
COPY --from=dependencies /opt/doubleloop /opt/doubleloop
COPY --from=package /package/opt/doubleloop /opt/doubleloop
RUN python -m doubleloop_worker.training.shortcuts
