#!/usr/bin/env bash
# Tests fits to lazy tables on real engines, which it installs and starts on the loopback address.
#
#   tools/test-engines.sh [sqlite] [postgresql] [duckdb] [spark]     (default: all four)
#
# SQLite and PostgreSQL come from Debian, and run with the R that is first on PATH. DuckDB and Spark
# come from conda-forge with an R of their own, which needs micromamba. Set LRISK_ENGINES_DIR to
# keep that R, and its build of lrisk, for the next run and for inst/benchmarks/tables.R.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

engines=("$@")
[ $# -gt 0 ] || engines=(sqlite postgresql duckdb spark)
postgresql_port=${LRISK_POSTGRESQL_PORT:-25432}
spark_port=${LRISK_SPARK_PORT:-27077}

scratch=$(mktemp -d)
kept=${LRISK_ENGINES_DIR:-$scratch}
conda=$kept/conda
servers=()
finish() {
  if [ ${#servers[@]} -gt 0 ]; then
    kill "${servers[@]}" || true
    wait "${servers[@]}" || true
  fi
  rm -rf "$scratch"
}
trap finish EXIT

# Waits until the server with the process id $1 has written $3 to its log $2.
await() {
  for _ in $(seq 120); do
    if grep -qs "$3" "$2"; then return; fi
    kill -0 "$1" || break
    sleep 0.5
  done
  cat "$2" >&2
  echo "The server did not start." >&2
  exit 1
}

# Installs lrisk into the folder $1/library, with the R on PATH. Each R has its own objects.
install_lrisk() {
  mkdir -p "$1/library" "$1/source"
  rm -rf "$1/source/R"
  tar -c --exclude='*.o' --exclude='*.so' DESCRIPTION NAMESPACE R src | tar -x -C "$1/source"
  R CMD INSTALL --no-docs --library="$1/library" "$1/source"
}

# Runs the tests on the engine $1, with the library in the folder $2.
run_tests() {
  (cd "$scratch" && LRISK_ENGINE=$1 LRISK_ENGINE_DATA=$scratch R_LIBS=$2/library${R_LIBS:+:$R_LIBS} \
    Rscript -e 'testthat::test_dir(commandArgs(TRUE), reporter = "summary")' "$root/tests/engines")
}

with_system_r() {
  [ -n "${has_system_build:-}" ] || install_lrisk "$kept/system"
  has_system_build=yes
  run_tests "$1" "$kept/system"
}

# sparklyr 1.9 does not work with dbplyr 2.6, nor with Spark 4.
ensure_conda() {
  [ -x "$conda/bin/spark-class" ] || micromamba create -y -p "$conda" -c conda-forge \
    r-base r-rcpp r-rcppeigen r-pbapply r-testthat r-callr r-duckdb 'r-dbplyr<2.6' r-sparklyr \
    'pyspark=3.5'
  [ -n "${has_conda_build:-}" ] || PATH=$conda/bin:$PATH R_LIBS='' install_lrisk "$kept/conda-lrisk"
  has_conda_build=yes
}

with_conda_r() {
  PATH=$conda/bin:$PATH R_LIBS='' run_tests "$1" "$kept/conda-lrisk"
}

start_postgresql() {
  local bin folder=$scratch/postgresql as_owner=()
  bin=$(pg_config --bindir)
  export PGHOST=127.0.0.1 PGPORT=$postgresql_port PGUSER=lrisk PGDATABASE=postgres
  PGPASSWORD=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  export PGPASSWORD
  mkdir -m 700 "$folder"
  echo "$PGPASSWORD" >"$folder/password"
  # The server refuses to run as root.
  if [ "$(id -u)" -eq 0 ]; then
    chmod 711 "$scratch"
    chown -R postgres "$folder"
    as_owner=(setpriv --reuid=postgres --regid=postgres --clear-groups)
  fi
  (cd / && "${as_owner[@]}" "$bin/initdb" --no-sync -D "$folder/data" -U lrisk -E UTF8 \
    -A scram-sha-256 --pwfile="$folder/password" >/dev/null)
  (cd / && exec "${as_owner[@]}" "$bin/postgres" -D "$folder/data" -h 127.0.0.1 -p "$PGPORT" -k '' \
    -c lc_messages=C) >"$scratch/postgresql.log" 2>&1 &
  servers+=($!)
  await $! "$scratch/postgresql.log" "ready to accept connections"
}

# A master and two workers, each of which runs one executor.
start_spark() {
  SPARK_HOME=$("$conda/bin/python" -c 'import pyspark; print(pyspark.__path__[0])')
  export SPARK_HOME SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1
  export SPARK_LOCAL_DIRS=$scratch/spark LRISK_SPARK_MASTER=spark://127.0.0.1:$spark_port
  export LRISK_GATEWAY_PORT=$((spark_port + 1))
  local launch=$SPARK_HOME/bin/spark-class
  SPARK_MASTER_OPTS=-Dspark.port.maxRetries=0 "$launch" org.apache.spark.deploy.master.Master \
    --host 127.0.0.1 --port "$spark_port" --webui-port 0 >"$scratch/master.log" 2>&1 &
  servers+=($!)
  await $! "$scratch/master.log" "elected leader"
  for worker in 1 2; do
    "$launch" org.apache.spark.deploy.worker.Worker "$LRISK_SPARK_MASTER" --host 127.0.0.1 \
      --webui-port 0 --cores 1 --memory 2g --work-dir "$scratch/worker$worker" \
      >"$scratch/worker$worker.log" 2>&1 &
    servers+=($!)
    await $! "$scratch/worker$worker.log" "Successfully registered"
  done
}

bash tools/setup.sh engines
Rscript -e 'data("CPS1988", package = "AER"); saveRDS(CPS1988, commandArgs(TRUE))' \
  "$scratch/wages.rds"
for engine in "${engines[@]}"; do
  echo "== $engine"
  case $engine in
    sqlite) with_system_r sqlite ;;
    postgresql)
      start_postgresql
      with_system_r postgresql
      ;;
    duckdb)
      ensure_conda
      with_conda_r duckdb
      ;;
    spark)
      ensure_conda
      start_spark
      with_conda_r spark
      ;;
    *)
      echo "Unknown engine '$engine'. The top of tools/test-engines.sh lists them." >&2
      exit 2
      ;;
  esac
done
