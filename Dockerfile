# Any Debian-like base with Python 3.14 and its venv module will do.
ARG BASE_IMAGE=python:3.14-slim-trixie

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source

# The dependencies come first, so that a change to the code does not install them again.
COPY pyproject.toml constraints.txt ./
RUN python3 -m venv /opt/bayesd \
    && python3 -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" > requirements.txt \
    && /opt/bayesd/bin/pip install --requirement requirements.txt --constraint constraints.txt

COPY README.md LICENSE ./
COPY migrations migrations
COPY service service
# Numba's cache goes by path, so -I keeps Python to the installed package and away from this one.
RUN /opt/bayesd/bin/pip install --no-deps . \
    && NUMBA_CACHE_DIR=/opt/bayesd/kernels /opt/bayesd/bin/python -I -c "from service.bayes.warm_up import warm_up; warm_up()" \
    && chmod -R a+rX /opt/bayesd/kernels
RUN HF_HOME=/source/hub /opt/bayesd/bin/python -I -c "from service import config, encoders; print(*encoders.files_of(config.Config().english_encoder), sep='\n')" > encoder-files \
    && xargs --arg-file encoder-files install -D --mode 644 --target-directory /opt/bayesd/english

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data bayesd \
    && install --directory --owner bayesd --group bayesd /data
COPY --from=build /opt/bayesd /opt/bayesd
COPY deploy/bayesd deploy/bayesd-ready /usr/local/bin/
# COPY keeps the clone's permissions, which may let only the owner run them.
RUN chmod 755 /usr/local/bin/bayesd /usr/local/bin/bayesd-ready

ENV BAYESD_HOST=0.0.0.0 DATABASE_URL=sqlite:////data/bayesd.db BAYESD_ENGLISH_ENCODER=/opt/bayesd/english
USER 10001:10001
WORKDIR /data
EXPOSE 8000
# The start period allows for compiling again, on another CPU than the build's.
HEALTHCHECK --interval=10s --timeout=10s --start-period=120s CMD ["bayesd-ready"]
ENTRYPOINT ["bayesd"]
CMD ["serve"]
