const longest = 40;

/** The start of a post, to name it within a sentence. */
export function excerpt(text: string): string {
  const characters = [...text];
  return characters.length > longest ? `${characters.slice(0, longest).join("").trimEnd()}…` : text;
}
