// The files that the build puts beside the page's scripts.

const PAUSES_MS = [500, 2000]; // before each further try

export const asset = (name) => new URL(name, import.meta.url).href;

/** `read` takes in the whole response, since a connection may drop halfway through it. */
export async function downloaded(address, read, options) {
  for (let tries = 0; ; tries++) {
    try {
      const response = await fetch(address, options);
      if (!response.ok) throw new Error(response.statusText);
      return await read(response);
    } catch (cause) {
      const name = String(address).split("/").at(-1);
      if (tries === PAUSES_MS.length)
        throw new Error(`${name} could not be downloaded. Check your connection, and reload.`, {
          cause,
        });
      await new Promise((resolve) => setTimeout(resolve, PAUSES_MS[tries]));
    }
  }
}

export const jsonOf = (name) => downloaded(asset(name), (response) => response.json());
