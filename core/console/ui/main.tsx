import "@web/look.css";
import "./page.css";
import { Link, useAddress, withParams } from "@web/address.tsx";
import { Icon, Preferences } from "@web/controls.tsx";
import { useLive } from "@web/live.ts";
import { usePreferences } from "@web/preferences.ts";
import { render, type VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { type Cluster, type Events, type Rights, useGet } from "./api.ts";
import { ClusterView } from "./cluster.tsx";
import { Locale, LocaleContext, useLocale } from "./locale.ts";
import { Dot, home, Trouble } from "./parts.tsx";
import { TopologyView } from "./topology.tsx";

function App(): VNode {
  const params = useAddress();
  const { topology: name = "", component = "", task = "" } = params;
  const { language, theme } = usePreferences(params);
  const locale = useMemo(() => new Locale(language, theme), [language, theme]);
  const { t } = locale;
  const url = withParams("console/events", { topology: name, component, task });
  const live = useLive<Events>(url, ["cluster", "topology", "history"]);
  const { cluster, topology, history } = live.values;
  const rights = useGet<Rights>("rights", {}, JSON.stringify([cluster?.functions, live.lost])).value;
  useEffect(() => {
    document.title = name ? `${name} · Gust` : "Gust";
    scrollTo(0, 0);
  }, [name]);

  const problem = live.refusal || live.failures.topology;
  // A topology that this page has shown, and that the server no longer has, was killed. That is not an error.
  // Only Nimbus can tell: a console that has restarted without Nimbus has no topologies at all.
  const ended = Boolean(topology?.name === name && live.failures.topology && !cluster?.nimbus_down);
  const listed = cluster?.topologies?.some((x) => x.name === name);
  const here = cluster?.local ? t.process : t.cluster;
  return (
    <LocaleContext.Provider value={locale}>
      <header>
        <Link class="brand" to={home}>
          <Icon name="gust" />
          Gust
        </Link>
        <nav class="crumbs">
          <Link to={home}>{here}</Link>
          {name && <Link to={{ ...home, topology: name }}>{name}</Link>}
        </nav>
        <span id="connection" role="status">
          {live.lost ? (
            <Dot state="lost">{live.denial ? t.signedOut : t.reconnecting}</Dot>
          ) : (
            cluster && <Dot state="live">{t.live}</Dot>
          )}
        </span>
        <div class="settings">
          <Preferences language={language} theme={theme} labels={t} />
        </div>
      </header>
      {live.lost && cluster && <Trouble title={live.denial ? t.signInAgain : t.connectionLost} detail={live.denial} />}
      <main class={live.lost ? "lost" : ""}>
        {cluster && <Outages cluster={cluster} />}
        {problem ? (
          <p class={ended ? "verdict row" : "notice row"} id="gone" role={ended ? "status" : "alert"}>
            {ended && !listed ? t.killed(name) : problem}
            <Link class="button push" to={home}>
              {here}
            </Link>
          </p>
        ) : cluster && !name ? (
          <ClusterView cluster={cluster} rights={rights} params={params} />
        ) : cluster && topology?.name === name ? (
          <TopologyView
            key={name}
            topology={topology}
            history={live.fresh.history ? history : undefined}
            cluster={cluster}
            admin={rights?.admin ?? false}
            params={params}
          />
        ) : (
          <p class="muted">{t.loading}</p>
        )}
      </main>
    </LocaleContext.Provider>
  );
}

function Outages({ cluster }: { cluster: Cluster }): VNode {
  const { t } = useLocale();
  return (
    <>
      <Trouble title={t.nimbusDown} detail={cluster.nimbus_down} />
      {cluster.supervisors?.map(
        (s) =>
          s.down && !cluster.nimbus_down && <Trouble key={s.id} title={t.supervisorDown(s.host)} detail={s.addr} />,
      )}
      <Trouble title={t.drpcDown} detail={cluster.drpc_down} />
    </>
  );
}

document.body.replaceChildren();
render(<App />, document.body);
