FROM python:3.11-slim-bookworm AS build
# The usual package index has only CUDA builds of torch, which are several gigabytes larger.
ARG TORCH_INDEX_URL=https://download.pytorch.org/whl/cpu
ENV PATH=/opt/grainqc/bin:$PATH PIP_NO_CACHE_DIR=1
RUN python -m venv /opt/grainqc
WORKDIR /source
COPY requirements.lock .
RUN pip install --no-deps --index-url "$TORCH_INDEX_URL" --constraint requirements.lock torch
COPY . .
RUN pip install --constraint requirements.lock .

FROM python:3.11-slim-bookworm
RUN useradd --create-home --uid 1000 grainqc && install -d -o grainqc -m 700 /data
COPY --from=build /opt/grainqc /opt/grainqc
ENV PATH=/opt/grainqc/bin:$PATH PYTHONUNBUFFERED=1 GRAINQC_HOME=/data NUMBA_CACHE_DIR=/data/compiled
USER grainqc
WORKDIR /home/grainqc
VOLUME /data
EXPOSE 8000
CMD ["grainqc", "serve", "--host", "0.0.0.0"]
