import type { VNode } from "preact";
import { type Flood, isReference, type Selection } from "./api.ts";
import { useLocale } from "./locale.ts";
import { ChangeButton, useModerator } from "./moderator.tsx";
import { Paged } from "./paged.tsx";

const shownAuthors = 8;

/** The largest group of copies in a topic or a story, who posted them, and the ways to remove them. */
export function FloodCard({ flood }: { flood: Flood }): VNode {
  const locale = useLocale();
  const { t } = locale;
  const [posts, of, accounts] = [locale.count(flood.posts), locale.count(flood.of), locale.count(flood.accounts)];
  const copies = Boolean(flood.campaign.texts?.length);
  // A reference tells a person nothing, so such accounts are only counted.
  const named = flood.authors.filter(({ author, name }) => name || !isReference(author));
  return (
    <section class="repeats flood suspect">
      <h2>{t.flood}</h2>
      <p>{copies ? t.repeated(posts, of, accounts) : t.oneAccount(posts, of)}</p>
      {flood.text && (
        <blockquote class="quoted muted">
          <bdi>{flood.text}</bdi>
        </blockquote>
      )}
      <Paged items={named} first={shownAuthors} class="row accounts">
        {({ author, name, posts }) => (
          <li key={author}>
            <bdi>{name || author}</bdi> <span class="muted">×{locale.count(posts)}</span>
          </li>
        )}
      </Paged>
      {flood.accounts > named.length && (
        <p class="muted">{t.otherAccounts(locale.count(flood.accounts - named.length))}</p>
      )}
      <Actions flood={flood} copies={copies} />
    </section>
  );
}

function Actions({ flood, copies }: { flood: Flood; copies: boolean }): VNode | null {
  const locale = useLocale();
  const { t } = locale;
  if (!useModerator().signedIn) return null;
  const button = (action: string, text: string, name: string, selection: Selection): VNode => (
    <ChangeButton
      action={action}
      text={text}
      name={name}
      change={{ remove: selection }}
      done={{ text: t.didRemove(name), undo: { restore: selection } }}
    />
  );
  const accounts = t.postsOfAccounts(locale.count(flood.everyone.length));
  const campaign = flood.text ? t.copiesOf(flood.text) : t.theCampaign;
  return (
    <div class="row">
      {button("remove-campaign", t.removeCampaign, copies ? campaign : accounts, flood.campaign)}
      {copies &&
        flood.everyone.length > 0 &&
        button("remove-everyone", t.removeEveryone, accounts, { authors: flood.everyone })}
    </div>
  );
}
