// Requests to the robot's server.

import { toast } from "./dom.js";

const TOKEN = "sweeper-token";
const LOOK_TIMEOUT = 3000; // ms
const ASK_TIMEOUT = 25000;

export const useToken = (token) => localStorage.setItem(TOKEN, token);

// It throws an Error with the cause in words, and with a `status` if the server answered.
export async function request(method, path, body) {
  const headers = body ? { "Content-Type": "application/json" } : {};
  if (localStorage.getItem(TOKEN)) headers.Authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  const signal = AbortSignal.timeout(method === "GET" ? LOOK_TIMEOUT : ASK_TIMEOUT);
  const response = await fetch(path, { method, headers, signal, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the robot did not answer");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (path) => (await request("GET", `api/${path}`)).json();

// It shows a refusal, and returns whether the robot agreed.
export async function command(word, body) {
  try {
    await request("POST", `api/${word}`, body);
    return true;
  } catch (error) {
    toast(word === "estop" ? `THE STOP IS NOT CONFIRMED, so stop the robot by hand: ${error.message}` : error.message, true);
    return false;
  }
}
