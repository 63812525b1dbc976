FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY worker worker
COPY migrations migrations
RUN python -m venv /opt/doubleloop && /opt/doubleloop/bin/pip install --no-cache-dir --constraint constraints.txt '.[boosting,explain,survival]'
RUN /opt/doubleloop/bin/python -m doubleloop_worker.training.shortcuts

FROM python:3.11-slim
# LightGBM needs OpenMP, and the font is for Chinese, Japanese and Korean names in plots.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/doubleloop /opt/doubleloop
RUN useradd --create-home --uid 10001 doubleloop && install -d -o doubleloop /data
ENV PATH=/opt/doubleloop/bin:$PATH DOUBLELOOP_DATA_DIR=/data
USER doubleloop
WORKDIR /home/doubleloop
EXPOSE 8000
# This needs a key first: see docs/operations.md.
CMD ["doubleloop", "serve", "--host", "0.0.0.0"]
