// The files that the build puts beside the page's scripts.

export const asset = (name) => new URL(name, import.meta.url).href;

export async function fetched(name) {
  const response = await fetch(asset(name)).catch(() => null);
  if (!response?.ok) throw new Error(`${name} could not be downloaded. Check your connection, and reload.`);
  return response;
}
